import { randomBytes } from 'node:crypto'
import { rmSync, statfsSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

const MOST_BYTES = 8 * 1024 * 1024
/** On a disk that is nearly full, requests need the space more. */
const MOST_SHARE = 0.2

/** On the disk that holds the file `path`. */
export function freeBytes(path: string): number {
  const { bavail, bsize } = statfsSync(dirname(path))
  return bavail * bsize
}

/** Space that is set aside beside the journal. Deleting rows is writing, so a disk with none left could not be purged. */
export class Reserve {
  readonly #path: string

  constructor(journalPath: string) {
    this.#path = join(dirname(journalPath), 'disk-reserve')
  }

  /** Takes the space, as far as the disk has it. */
  keep(): void {
    try {
      const held = statSync(this.#path, { throwIfNoEntry: false })?.size ?? 0
      const wanted = Math.floor(Math.min(MOST_BYTES, (held + freeBytes(this.#path)) * MOST_SHARE))
      // Zeros would take no space on a file system that compresses.
      if (wanted > held) writeFileSync(this.#path, randomBytes(wanted - held), { mode: 0o600, flag: 'a' })
    } catch {
      // Whatever was written serves, and the next call adds to it.
    }
  }

  release(): void {
    rmSync(this.#path, { force: true })
  }
}
