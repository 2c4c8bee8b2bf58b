import type { FastifyRequest } from 'fastify'
import type { Clock } from '../base/clock.ts'
import { digest, randomCode } from '../base/codes.ts'
import { bearerToken, newSecret } from '../base/secrets.ts'
import type { Journal } from '../journal/journal.ts'

/** A narrow credential for the control listener: one signed-in dashboard, or one paired extension. */
interface Pass {
  /** Safe to show: it is not the token. */
  id: string
  kind: 'dashboard' | 'extension'
  createdAt: number
}

/** A pairing lasts until it is removed, since a headless browser has nobody to renew it. */
const LIFE_MS: Record<Pass['kind'], number> = { dashboard: 30 * 86_400_000, extension: Number.MAX_SAFE_INTEGER }
const MAX_OF_A_KIND = 50
const SELECT = 'SELECT id, kind, created_at AS createdAt FROM passes WHERE kind = ? AND created_at > ?'

export class Passes {
  readonly #journal: Journal
  readonly #clock: Clock

  constructor(journal: Journal, clock: Clock) {
    this.#journal = journal
    this.#clock = clock
  }

  /** Returns the token, of which only a hash is kept. */
  issue(kind: Pass['kind']): string {
    const token = newSecret()
    this.#journal.transaction(() => {
      this.#journal.run('INSERT INTO passes VALUES (?, ?, ?, ?)', randomCode(6), kind, digest(token), this.#clock.now())
      for (const { id } of this.list(kind).slice(MAX_OF_A_KIND)) this.remove(id)
    })
    return token
  }

  find(kind: Pass['kind'], token: string | undefined): Pass | undefined {
    return this.#journal.get(`${SELECT} AND hash = ?`, kind, this.#oldest(kind), digest(token ?? ''))
  }

  /** Gives the pass of this kind that a call carries. */
  reader(kind: Pass['kind']): (request: FastifyRequest) => Pass | undefined {
    return ({ headers }) => this.find(kind, bearerToken(headers.authorization))
  }

  list(kind: Pass['kind']): Pass[] {
    return this.#journal.all(`${SELECT} ORDER BY rowid DESC`, kind, this.#oldest(kind))
  }

  remove(id: string): void {
    this.#journal.run('DELETE FROM passes WHERE id = ?', id)
  }

  #oldest(kind: Pass['kind']): number {
    return this.#clock.now() - LIFE_MS[kind]
  }
}
