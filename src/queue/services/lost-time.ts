import type { Stores } from '../stores.ts'
import { renew } from '../transitions.ts'

/** After a restart or a sleep, the time that was lost counts against nobody. */
export class LostTime {
  /** No Brain could come before this. */
  awakeSince = 0
  readonly #stores: Stores
  /** What the journal has yet to make good. A start counts, with none lost. */
  #lostMs: number | undefined = 0

  constructor(stores: Stores) {
    this.#stores = stores
  }

  /** Call it before trusting the clock. */
  makeGood(): void {
    const stores = this.#stores
    const jumpMs = stores.alarm.takeJump()
    if (jumpMs === 0 && this.#lostMs === undefined) return
    const lostMs = (this.#lostMs ?? 0) + jumpMs
    this.#lostMs = lostMs
    this.awakeSince = stores.clock.now()
    stores.callers.forgive()
    stores.transaction(() => {
      stores.requests.shiftDeadlines(Math.round(lostMs))
      for (const claim of stores.claims.live()) renew(stores, claim)
    })
    this.#lostMs = undefined
  }
}
