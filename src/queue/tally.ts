import { CALL_KINDS, type CallKind, type Totals } from '../contract/overview.ts'
import type { Journal } from '../journal/journal.ts'

/** The running totals. Each is changed in the commit of what it counts, and no deletion lowers it. */
export class Tally {
  readonly #journal: Journal
  /** Calls that the journal could not take. They go with the next one that it does. */
  #unsaved = 0

  constructor(journal: Journal) {
    this.#journal = journal
  }

  read(): Totals {
    const sql = `SELECT calls + ?1 AS calls, decisions, pages, repairs, idle, other + ?1 AS other, bytes, steps,
      coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'requests'), 0) AS requests FROM totals`
    return { ...(this.#journal.get(sql, this.#unsaved) as Totals) }
  }

  addCall(kind: CallKind): void {
    const unsaved = this.#unsaved
    const added = CALL_KINDS.map((one) => Number(one === kind) + (one === 'other' ? unsaved : 0))
    const columns = CALL_KINDS.map((one) => `${one} = ${one} + ?`).join(', ')
    this.#journal.run(`UPDATE totals SET calls = calls + ?, ${columns}`, 1 + unsaved, ...added)
    this.#journal.afterCommit(() => {
      this.#unsaved -= unsaved
    })
  }

  /** For a call whose transaction was rolled back. */
  addUnsavedCall(): void {
    this.#unsaved++
  }

  /** A poll counts as idle from its start, so that a held one is not missed. This one has got a page after all. */
  servePoll(): void {
    this.#journal.run('UPDATE totals SET idle = idle - 1, pages = pages + 1')
  }

  addBytes(bytes: number): void {
    this.#journal.run('UPDATE totals SET bytes = bytes + ?', bytes)
  }

  addStep(): void {
    this.#journal.run('UPDATE totals SET steps = steps + 1')
  }
}
