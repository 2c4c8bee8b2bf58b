import { randomBytes } from 'node:crypto'
import { rmSync, statfsSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { attempt } from '../base/attempt.ts'

const MOST_BYTES = 8 * 1024 * 1024
/** On a disk that is nearly full, requests need the space more. */
const MOST_SHARE = 0.2

/** On the disk that holds the file `path`. */
export function freeBytes(path: string): number {
  const { bavail, bsize } = statfsSync(dirname(path))
  return bavail * bsize
}

/** Space that is set aside beside the journal. Deleting rows is writing, so a disk with none left could not be purged. */
const reserveOf = (journalPath: string): string => join(dirname(journalPath), 'disk-reserve')

/** Takes the space, as far as the disk has it. Whatever was written serves, and the next call adds to it. */
export function keepReserve(journalPath: string): void {
  const path = reserveOf(journalPath)
  attempt(() => {
    const held = statSync(path, { throwIfNoEntry: false })?.size ?? 0
    const wanted = Math.floor(Math.min(MOST_BYTES, (held + freeBytes(path)) * MOST_SHARE))
    // Zeros would take no space on a file system that compresses.
    if (wanted > held) writeFileSync(path, randomBytes(wanted - held), { mode: 0o600, flag: 'a' })
  })
}

export function releaseReserve(journalPath: string): void {
  rmSync(reserveOf(journalPath), { force: true })
}
