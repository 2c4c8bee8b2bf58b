import type { Clock } from '../base/clock.ts'
import { DETACH_GRACE_MS } from '../contract/request.ts'
import type { Alarm } from './alarm.ts'
import type { Request } from './requests.ts'

/** Which requests have a caller listening. A request that has had none for a while belongs to a DSH that died. */
export class Callers {
  readonly #clock: Clock
  readonly #alarm: Alarm
  readonly #listeners = new Map<number, Set<() => void>>()
  /** By request id, since when nobody has listened. */
  readonly #detached = new Map<string, number>()

  constructor(clock: Clock, alarm: Alarm) {
    this.#clock = clock
    this.#alarm = alarm
  }

  tell(seq: number): void {
    for (const listener of this.#listeners.get(seq) ?? []) listener()
  }

  attach({ seq, id }: Request, listener: () => void): (served: boolean) => void {
    const listeners = this.#listeners.get(seq) ?? new Set()
    this.#listeners.set(seq, listeners.add(listener))
    this.#detached.delete(id)
    return (served) => {
      if (!listeners.delete(listener) || listeners.size > 0) return
      this.#listeners.delete(seq)
      if (served) return
      const now = this.#clock.now()
      this.#detached.set(id, now)
      this.#alarm.ringBy(now + DETACH_GRACE_MS)
    }
  }

  /** When an open request counts as abandoned. */
  abandonedAt({ seq, id }: Request): number {
    if (this.#listeners.has(seq)) return Number.POSITIVE_INFINITY
    const since = this.#detached.get(id) ?? this.#clock.now()
    this.#detached.set(id, since)
    return since + DETACH_GRACE_MS
  }

  /** The requests whose caller may be about to come back for the outcome. */
  returning(): string[] {
    const now = this.#clock.now()
    for (const [id, since] of this.#detached) if (now - since > 2 * DETACH_GRACE_MS) this.#detached.delete(id)
    return [...this.#detached.keys()]
  }

  /** Nobody could reattach while the machine slept. */
  forgive(): void {
    this.#detached.clear()
  }
}
