import type { Journal } from '../journal/journal.ts'

type Name = 'signingKey' | 'passwordHash' | 'publicUrl' | 'staleConnector' | 'signsIn' | 'tokenUsedAt'

/** Single values that outlive a restart. Reads come from memory, since some are on the path of every call. */
export class Values {
  readonly #journal: Journal
  readonly #values: Map<Name, string>

  constructor(journal: Journal) {
    this.#journal = journal
    const rows = journal.all<{ name: Name; value: string }>('SELECT name, value FROM access_values')
    this.#values = new Map(rows.map(({ name, value }) => [name, value]))
  }

  get(name: Name): string | undefined {
    return this.#values.get(name)
  }

  set(name: Name, value: string): void {
    this.#journal.run('INSERT OR REPLACE INTO access_values VALUES (?, ?)', name, value)
    this.#values.set(name, value)
  }

  delete(name: Name): void {
    this.#journal.run('DELETE FROM access_values WHERE name = ?', name)
    this.#values.delete(name)
  }
}
