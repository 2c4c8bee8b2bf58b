import type { LogEvent } from '../contract/agents-log.ts'
import type { RunResult } from '../contract/agents-run.ts'

/** A file's time comes from a coarser clock than DSH's. */
const SLACK_MS = 20
/** Such a call can leave work going on after its result. */
const OUTLASTS = /run_in_background\W+true|(?<![&|>])&(?![&>])|\b(nohup|setsid|disown)\b/
const STARTS_AGENTS = /subagent|workflow|ralph/

/** Counts what one run uses, and notes when its tools were at work. */
export class Meter {
  readonly #began = performance.now()
  readonly #counts = { steps: 0, input_tokens: 0, output_tokens: 0 }
  readonly #calls = new Map<string, { from: number; to: number; outlasts: boolean }>()

  /** `child` names the subagent whose event this is. */
  observe(event: LogEvent, child = ''): void {
    if (event.type === 'assistant/message') {
      const { inputTokens = 0, cacheReadTokens = 0, cacheWriteTokens = 0, outputTokens = 0 } = event.data.usage ?? {}
      this.#counts.steps++
      this.#counts.input_tokens += inputTokens + cacheReadTokens + cacheWriteTokens
      this.#counts.output_tokens += outputTokens
    } else if (event.type === 'tool/call') {
      const { callId, name, arguments: args } = event.data
      const outlasts = STARTS_AGENTS.test(name) || OUTLASTS.test(typeof args === 'string' ? args : JSON.stringify(args))
      // A model may use one id twice.
      const earlier = this.#calls.get(child + callId)
      const call = { from: earlier?.from ?? event.time ?? 0, to: Number.POSITIVE_INFINITY }
      this.#calls.set(child + callId, { ...call, outlasts: outlasts || Boolean(earlier?.outlasts) })
    } else if (event.type === 'tool/result') {
      const call = this.#calls.get(child + event.data.message.toolCallId)
      if (call && !call.outlasts) call.to = event.time ?? call.to
    }
  }

  usage(): RunResult['usage'] {
    return { ...this.#counts, seconds: Math.round((performance.now() - this.#began) / 100) / 10 }
  }

  /** Whether one of the run's tools may have been at work at that time. Without a time: at any. */
  wasBusy(time?: number): boolean {
    return [...this.#calls.values()].some(
      ({ from, to }) => time === undefined || (time >= from - SLACK_MS && time <= to + SLACK_MS),
    )
  }
}
