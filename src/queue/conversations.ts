import { codeOf, digest } from '../base/codes.ts'
import type { Route } from '../config/core.ts'
import { LIMITS } from '../config/limits.ts'
import type { Journal } from '../journal/journal.ts'

export interface Conversation {
  /** Part of each of its cursors. Users see `brainId` instead. */
  id: string
  route: string
  /** Which binding key opened it: a new key ends it. */
  key: string
  /** A digest of ChatGPT's session hint. */
  chat: string | null
  /** `ended`: its turn is known to be over, although it was not told to rest. */
  state: 'active' | 'resting' | 'ended' | 'retired'
  firstContact: number
  lastContact: number
  /** What it holds and how far it has read, as JSON. The queue only stores this. */
  memory: string
}

export function brainId(conversation: string): string {
  return codeOf(`brain ${conversation}`, 6)
}

export function keyOf(route: Route): string {
  return digest(`binding ${route.bindingKey}`)
}

const SELECT = `SELECT id, route, key, chat, state, first_contact AS firstContact, last_contact AS lastContact, memory
  FROM conversations`

export class Conversations {
  readonly #journal: Journal

  constructor(journal: Journal) {
    this.#journal = journal
  }

  byId(id: string): Conversation | undefined {
    return this.#select('id = ?', id)[0]
  }

  byChat(route: string, chat: string): Conversation | undefined {
    return this.#select('route = ? AND chat = ?', route, chat)[0]
  }

  all(): Conversation[] {
    return this.#select('true ORDER BY last_contact DESC')
  }

  /** Those of a route that have called since `since`. */
  recent(route: string, since: number): Conversation[] {
    return this.#select('route = ? AND last_contact >= ?', route, since)
  }

  /** Undefined if the route has no chat that could be woken, and 0 if none is in a turn. */
  lastActive(route: string): number | undefined {
    const sql =
      "SELECT max(iif(state = 'active', last_contact, 0)) FROM conversations WHERE route = ? AND state <> 'retired'"
    return this.#journal.value<number | null>(sql, route) ?? undefined
  }

  /** Past the limit the one that has been silent longest goes. There are always more than can hold a claim. */
  insert({ id, route, key, chat, state, firstContact, lastContact, memory }: Conversation): string | undefined {
    const sql = 'INSERT INTO conversations VALUES (?, ?, ?, ?, ?, ?, ?, ?)'
    this.#journal.run(sql, id, route, key, chat, state, firstContact, lastContact, memory)
    if ((this.#journal.value<number>('SELECT count(*) FROM conversations') ?? 0) <= LIMITS.conversations) return
    return this.#journal.value(
      `DELETE FROM conversations WHERE id = (
         SELECT id FROM conversations WHERE id <> ? AND id NOT IN (SELECT conversation FROM claims WHERE suspect_at IS NOT NULL)
         ORDER BY last_contact LIMIT 1) RETURNING id`,
      id,
    )
  }

  update({ id, state, lastContact, memory }: Conversation): void {
    const sql = 'UPDATE conversations SET state = ?, last_contact = ?, memory = ? WHERE id = ?'
    this.#journal.run(sql, state, lastContact, memory, id)
  }

  delete(id: string): void {
    this.#journal.run('DELETE FROM conversations WHERE id = ?', id)
  }

  #select(where: string, ...values: (string | number)[]): Conversation[] {
    return this.#journal.all(`${SELECT} WHERE ${where}`, ...values)
  }
}
