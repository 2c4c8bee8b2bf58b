import { LIMITS } from '../config/limits.ts'
import type { Journal } from '../journal/journal.ts'

/** What the daemon remembers of a chat across restarts. */
export interface ChatLink {
  brain: string | null
  /** Wakes in a row that brought no poll. */
  misses: number
}

export class ChatLinks {
  readonly #journal: Journal

  constructor(journal: Journal) {
    this.#journal = journal
  }

  get(chat: string): ChatLink | undefined {
    return this.#journal.get('SELECT brain, misses FROM chat_links WHERE chat = ?', chat)
  }

  /** The chat that a Brain was last found to be. */
  chatOf(brain: string | null): string | undefined {
    return this.#journal.value('SELECT chat FROM chat_links WHERE brain = ? ORDER BY rowid DESC', brain)
  }

  /** Keeps as many links as there can be Brains, and drops those that changed longest ago. */
  set(chat: string, { brain, misses }: ChatLink): void {
    this.#journal.transaction(() => {
      this.#journal.run('REPLACE INTO chat_links VALUES (?, ?, ?)', chat, brain, misses)
      this.#journal.run(
        'DELETE FROM chat_links WHERE rowid IN (SELECT rowid FROM chat_links ORDER BY rowid DESC LIMIT -1 OFFSET ?)',
        LIMITS.brains,
      )
    })
  }
}
