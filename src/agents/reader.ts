import type { Clock } from '../base/clock.ts'
import type { AgentView, RunResult, UnappliedWork } from '../contract/agents.ts'
import type { RequestView } from '../contract/overview.ts'
import { isAtWork, isUnapplied, stateOf } from '../contract/work-state.ts'
import { chatWaitOf } from './chatgpt.ts'
import type { AgentReader } from './extension.ts'
import { withPatches } from './run/patches.ts'
import { CLOSED, presentResult, unappliedAdvice } from './run/present.ts'
import { refitted } from './run/results.ts'
import type { RunRows, StoredEvent } from './run/rows.ts'
import type { Runs } from './run/runs.ts'
import type { Agent, AgentFilter, AgentStore } from './store.ts'
import type { Review } from './workspace/review.ts'

interface ReaderParts {
  clock: Clock
  store: AgentStore
  rows: RunRows
  runs: Runs
  review: Review
  /** The open model calls to ChatGPT. */
  requests(): RequestView[]
}

/** What a caller is shown of agents and their results. It changes nothing. */
export class Reader implements AgentReader {
  readonly #parts: ReaderParts

  constructor(parts: ReaderParts) {
    this.#parts = parts
  }

  view(id: string): AgentView {
    return this.#viewOf(this.#parts.store.find(id))
  }

  list(filter: AgentFilter, limit: number, offset?: number): AgentView[] {
    return this.#parts.store.list(filter, limit, offset).map((agent) => this.#viewOf(agent))
  }

  /** It says where the run's work is now. A long result is shortened, unless it is asked for `whole`. */
  result(agentId: string, run: number, whole = false): RunResult | undefined {
    const { rows, store, review } = this.#parts
    const stored = rows.result(agentId, run, whole)
    if (!stored) return undefined
    const agent = store.find(agentId)
    let present = presentResult(stored, review.standing(agentId, run))
    if (agent.status === 'closed') {
      const unapplied = this.unappliedOf(agent)
      present = { ...present, next: unapplied ? `${CLOSED} ${unappliedAdvice(unapplied, agent.run)}` : CLOSED }
    }
    return whole || present === stored ? present : refitted(present, () => this.result(agentId, run, true) ?? present)
  }

  withPatches(results: RunResult[], room: number): Promise<RunResult[]> {
    return withPatches(this.#parts.review, results, room)
  }

  /** The agent's latest run whose work has not all reached the folder. */
  unappliedOf({ id, name, run, status }: Pick<Agent, 'id' | 'name' | 'run' | 'status'>): UnappliedWork | undefined {
    const { review, rows } = this.#parts
    const products = review.products(id)
    let standing = review.unapplied(id) ? review.standing(id, run) : undefined
    while (standing && !isUnapplied(standing.place) && !standing.leftOut)
      standing = review.standing(id, standing.run - 1)
    if (!standing && products.length === 0) return undefined
    const check = standing && rows.verdict(id, standing.run)
    return {
      agentId: id,
      name,
      run: standing?.run ?? run,
      ...(standing && { work: stateOf(standing) }),
      ...(check && { check }),
      ...(products.length > 0 && { products }),
      isClosed: status === 'closed',
    }
  }

  /** Of every agent that is not at work, the most recent first. */
  unapplied(): UnappliedWork[] {
    const { store } = this.#parts
    const all = store.list({}, store.count())
    return all.flatMap((agent) => (isAtWork(agent) ? [] : (this.unappliedOf(agent) ?? [])))
  }

  events(agentId: string, after: number, limit: number): StoredEvent[] {
    return this.#parts.rows.events(agentId, after, limit)
  }

  /** Undefined when the time is up or `signal` aborts first. `onChange` hears of each step meanwhile. */
  wait(
    id: string,
    run: number,
    ms: number,
    signal?: AbortSignal,
    onChange?: () => void,
  ): Promise<RunResult | undefined> {
    const { runs, clock } = this.#parts
    const result = this.result(id, run)
    if (result || signal?.aborted) return Promise.resolve(result)
    return new Promise((resolve) => {
      const finish = (): void => {
        cancelTimer()
        runs.off('change', look)
        signal?.removeEventListener('abort', finish)
        resolve(this.result(id, run))
      }
      const look = (changed: string): void => {
        if (changed !== id) return
        if (runs.of(id).some((open) => open.run === run)) onChange?.()
        else finish()
      }
      const cancelTimer = clock.after(ms, finish)
      runs.on('change', look)
      signal?.addEventListener('abort', finish)
    })
  }

  #viewOf(agent: Agent): AgentView {
    const { runs, requests, review, rows } = this.#parts
    const { workspace, host, sessionId, savedRun, grantedRun, ...shown } = agent
    const progress = agent.status === 'running' ? runs.progressOf(agent.id) : undefined
    const waitsFor = progress ? chatWaitOf(requests(), [sessionId, ...progress.subagents]) : null
    const activity = waitsFor ? `Waits for ChatGPT. ${waitsFor.message}` : progress?.activity || null
    const standing = isAtWork(agent) ? undefined : review.standing(agent.id, agent.run)
    const isChecking = runs.of(agent.id)[0]?.state === 'checking'
    const check = isChecking ? 'checking' : rows.verdict(agent.id, agent.run)
    return { ...shown, waitsFor, activity, work: standing ? stateOf(standing) : null, check }
  }
}
