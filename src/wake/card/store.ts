import { digest } from '../../base/codes.ts'
import { newSecret } from '../../base/secrets.ts'
import { LIMITS } from '../../config/limits.ts'
import type { Journal } from '../../journal/journal.ts'

/** What the daemon remembers of a chat that has a card. All cards of one chat share it. */
export interface CardRecord {
  /** Safe to show: it is not a key. */
  id: string
  /** A digest of the binding key that showed the card. A new binding key ends it. */
  binding: string
  /** A digest of ChatGPT's session hint. */
  hint: string | null
  awake: number
  misses: number
  /** When a card last got a wake to send. */
  sentAt: number | null
}

const SELECT = 'SELECT id, binding, hint, awake, misses, sent_at AS sentAt FROM card_chats'
const KEYS_OF_A_CHAT = 20

export class CardStore {
  readonly #journal: Journal

  constructor(journal: Journal) {
    this.#journal = journal
  }

  /** Returns the key of one more card, of which only a hash is kept. Chats that are kept awake are the last to go. */
  issue({ id, binding, hint }: Pick<CardRecord, 'id' | 'binding' | 'hint'>): string {
    const key = newSecret()
    const journal = this.#journal
    journal.transaction(() => {
      journal.run('INSERT OR IGNORE INTO card_chats VALUES (?, ?, ?, 0, 0, NULL)', id, binding, hint)
      journal.run('INSERT INTO card_keys VALUES (?, ?)', digest(key), id)
      journal.run(
        `DELETE FROM card_chats WHERE id IN (
           SELECT id FROM card_chats WHERE id <> ? ORDER BY awake DESC, rowid DESC LIMIT -1 OFFSET ?)`,
        ...[id, LIMITS.brains],
      )
      journal.run(
        `DELETE FROM card_keys WHERE chat NOT IN (SELECT id FROM card_chats) OR rowid IN (
           SELECT rowid FROM card_keys WHERE chat = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)`,
        ...[id, KEYS_OF_A_CHAT],
      )
    })
    return key
  }

  find(key: string): CardRecord | undefined {
    return this.#journal.get(`${SELECT} WHERE id = (SELECT chat FROM card_keys WHERE hash = ?)`, digest(key))
  }

  awake(): CardRecord[] {
    return this.#journal.all(`${SELECT} WHERE awake`)
  }

  update({ id, awake, misses, sentAt }: Omit<CardRecord, 'binding' | 'hint'>): void {
    const sql = 'UPDATE card_chats SET awake = ?, misses = ?, sent_at = ? WHERE id = ?'
    this.#journal.transaction(() => this.#journal.run(sql, awake, misses, sentAt, id))
  }
}
