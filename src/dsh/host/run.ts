import { setTimeout as delay, setImmediate as nextTurnOfLoop } from 'node:timers/promises'
import type { HostCalls, HostNotice, RunOrder } from '../../contract/agents-host.ts'
import type { LogEvent } from '../../contract/agents-log.ts'
import { nextReminderMs, noteFor, REMINDER, waitingFor } from '../../contract/agents-notes.ts'
import type { LiveAgent, Sessions } from './sessions.ts'

/** Lets the first model request go out before the bookkeeping competes for the disk. */
const HEAD_START_MS = 100

/** One task, from opening the agent to releasing it. */
export class Run {
  readonly order: RunOrder
  readonly #notify: (notice: HostNotice) => void
  readonly #earlySteering: string[] = []
  #agent: LiveAgent | undefined
  #stopped = false
  #failed = false
  #over = false
  #steps = 0
  /** Set from the moment it is left waiting until its next turn ends. */
  #waiting: { since: number; reason: string } | undefined
  #remindMs: number
  /** Makes a run that waits for background work look again. */
  wake: () => void = () => {}

  constructor(order: RunOrder, notify: (notice: HostNotice) => void) {
    this.order = order
    this.#notify = notify
    this.#remindMs = order.remindSeconds * 1000
  }

  async perform(sessions: Sessions): Promise<HostCalls['run']['output']> {
    const order = this.order
    const agent = await sessions.open(order, noteFor(order))
    try {
      if (!this.#stopped) {
        this.#agent = agent
        agent.send(order.task, 'queue')
        for (const text of this.#earlySteering) agent.send(text, 'steer')
        await this.#finish(agent, sessions)
      }
      return { stopped: this.#stopped, outOfSteps: this.#steps > order.maxSteps }
    } finally {
      this.#over = true
      await agent.release()
    }
  }

  saw(event: LogEvent): void {
    if (event.type !== 'turn/end') return
    this.#failed = event.data.reason.kind !== 'completed'
    this.#waiting = undefined
  }

  /** Counts a model call of the agent or a subagent. False, and the run stops, if it is one too many. */
  step(): boolean {
    if (!this.#stopped && ++this.#steps > this.order.maxSteps) this.stop()
    return this.#steps <= this.order.maxSteps
  }

  steer(text: string): boolean {
    if (this.#over || this.#stopped) return false
    if (this.#agent) this.#agent.send(text, 'steer')
    else this.#earlySteering.push(text)
    return true
  }

  stop(): void {
    if (this.#over) return
    this.#stopped = true
    this.#agent?.cancel()
    this.wake()
  }

  /** An idle agent is not done while a background job or a subagent may still wake it. */
  async #finish(agent: LiveAgent, sessions: Sessions): Promise<void> {
    const { sessionId, parent } = this.order
    await Promise.race([agent.whenIdle(), delay(HEAD_START_MS)])
    // Without its parent an agent is only harder to find in DSH Web, and the next run tries again.
    await Promise.all([agent.save(), sessions.ensureParent(parent).catch(() => {})])
    this.#notify({ type: 'saved', sessionId })
    for (;;) {
      await agent.whenIdle()
      await agent.save()
      // What has just ended wakes the agent a few promises later.
      await nextTurnOfLoop()
      if (this.#stopped && !agent.isIdle()) agent.cancel()
      if (!agent.isIdle()) continue
      if (this.#stopped || this.#failed) break
      if (agent.wakeForJob()) continue
      const { jobs, subagents } = agent.pending()
      if (jobs.length + subagents === 0) break
      await this.#waitFor(agent, jobs, subagents)
    }
    this.#over = true
    agent.cancel()
  }

  /** Returns at any agent's next activity. */
  async #waitFor(agent: LiveAgent, jobs: string[], subagents: number): Promise<void> {
    const reason = waitingFor(jobs, subagents)
    if (reason !== this.#waiting?.reason) this.#notify({ type: 'waiting', sessionId: this.order.sessionId, reason })
    this.#waiting = { since: this.#waiting?.since ?? performance.now(), reason }
    const { promise, resolve } = Promise.withResolvers<void>()
    this.wake = resolve
    const remind = (): void => {
      this.#remindMs = nextReminderMs(this.#remindMs)
      agent.send(REMINDER, 'queue')
    }
    const left = Math.max(0, this.#waiting.since + this.#remindMs - performance.now())
    const timer = jobs.length > 0 ? setTimeout(remind, left) : undefined
    await promise
    clearTimeout(timer)
  }
}
