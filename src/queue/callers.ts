import { DETACH_GRACE_MS, type Outcome } from '../contract/request.ts'
import type { Queue } from './queue.ts'
import type { Request } from './requests.ts'

/** Which requests have a caller listening. A request that has had none for a while belongs to a DSH that died. */
export class Callers {
  readonly #queue: Queue
  readonly #listeners = new Map<number, Set<() => void>>()
  /** By request id, since when nobody has listened. */
  readonly #detached = new Map<string, number>()
  /** By request id, the outcomes that a purge took from the journal while their callers were away. */
  readonly #owed = new Map<string, Outcome>()

  constructor(queue: Queue) {
    this.#queue = queue
    queue.on('request', (seq) => {
      for (const listener of this.#listeners.get(seq) ?? []) listener()
    })
  }

  /** Calls `listener` after each change to the request. The function returned detaches, and says if it has the outcome. */
  attach({ seq, id }: Request, listener: () => void): (served: boolean) => void {
    const listeners = this.#listeners.get(seq) ?? new Set()
    this.#listeners.set(seq, listeners.add(listener))
    this.#detached.delete(id)
    return (served) => {
      if (!listeners.delete(listener) || listeners.size > 0) return
      this.#listeners.delete(seq)
      if (served) return
      const now = this.#queue.clock.now()
      this.#detached.set(id, now)
      this.#queue.emit('due', now + DETACH_GRACE_MS)
    }
  }

  /** When an open request counts as abandoned. */
  abandonedAt({ seq, id }: Request, now: number): number {
    if (this.#listeners.has(seq)) return Number.POSITIVE_INFINITY
    const since = this.#detached.get(id) ?? now
    this.#detached.set(id, since)
    return since + DETACH_GRACE_MS
  }

  /** The requests whose caller may be about to come back for the outcome. */
  returning(now: number): string[] {
    for (const [id, since] of this.#detached) if (now - since > 2 * DETACH_GRACE_MS) this.#detached.delete(id)
    return [...this.#detached.keys()]
  }

  /** Call it before a purge. The outcomes stay in memory for as long as their callers may come back. */
  holdOutcomes(): void {
    const { clock, requests } = this.#queue
    for (const id of this.returning(clock.now())) {
      const request = requests.byId(id)
      const outcome = request && this.#queue.outcomes.forCaller(request)
      if (!outcome) continue
      this.#owed.set(id, outcome)
      clock.after(2 * DETACH_GRACE_MS, () => this.#owed.delete(id))
    }
  }

  heldOutcome(id: string): Outcome | undefined {
    return this.#owed.get(id)
  }

  /** Nobody could reattach while the machine slept. */
  forgive(): void {
    this.#detached.clear()
  }
}
