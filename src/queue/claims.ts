import type { Journal } from '../journal/journal.ts'

export interface Claim {
  nonce: string
  /** The request's `seq`. */
  request: number
  brain: string
  state: 'reading' | 'thinking' | 'decided' | 'lost'
  repairs: number
  /** From then on a polling spare may take the request. Null once the claim has ended. */
  suspectAt: number | null
}

const SELECT = 'SELECT nonce, request, conversation AS brain, state, repairs, suspect_at AS suspectAt FROM claims'
const LIVE = `${SELECT} WHERE suspect_at IS NOT NULL`

/** The rows of claims. An ended claim stays, so that a late submit is told `duplicate` or `stale`. */
export class Claims {
  readonly #journal: Journal

  constructor(journal: Journal) {
    this.#journal = journal
  }

  byNonce(nonce: string): Claim | undefined {
    return this.#journal.get(`${SELECT} WHERE nonce = ?`, nonce)
  }

  liveFor(request: number): Claim | undefined {
    return this.#journal.get(`${LIVE} AND request = ?`, request)
  }

  liveOf(brain: string): Claim | undefined {
    return this.#journal.get(`${LIVE} AND conversation = ?`, brain)
  }

  live(): Claim[] {
    return this.#journal.all(LIVE)
  }

  /** Whether some Brain of the route is at work, as far as anyone can tell. */
  anyTrusted(route: string, now: number): boolean {
    const where = 'suspect_at > ? AND (SELECT route FROM requests WHERE seq = request) = ?'
    return this.#journal.get(`${LIVE} AND ${where}`, now, route) !== undefined
  }

  insert({ nonce, request, brain, state, repairs, suspectAt }: Claim): void {
    const sql = 'INSERT INTO claims VALUES (?, ?, ?, ?, ?, ?)'
    this.#journal.run(sql, nonce, request, brain, state, repairs, suspectAt)
  }

  update({ nonce, state, repairs, suspectAt }: Claim): void {
    const sql = 'UPDATE claims SET state = ?, repairs = ?, suspect_at = ? WHERE nonce = ?'
    this.#journal.run(sql, state, repairs, suspectAt, nonce)
  }
}
