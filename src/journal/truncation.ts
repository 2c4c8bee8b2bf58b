import { closeSync, fstatSync, openSync, readSync, statSync } from 'node:fs'
import { FusionError } from '../base/errors.ts'
import { JournalDamaged } from './faults.ts'

// The layouts are those of https://www.sqlite.org/fileformat2.html.
const MAGIC = 'SQLite format 3\0'
const HEADER = { bytes: 100, pageSize: 16, pages: 28 }
const LOG_HEADER = { bytes: 32, salt: 16 }
const FRAME = { bytes: 24, page: 0, pagesAfterCommit: 4, salt: 8 }
/** SQLite keeps its locks at this offset, and never writes the page there. */
const LOCK_OFFSET = 2 ** 30

function reading<T>(path: string, use: (read: (at: number, length: number) => Buffer, size: number) => T): T {
  const file = openSync(path, 'r')
  const read = (position: number, length: number): Buffer => {
    const bytes = Buffer.alloc(length)
    readSync(file, bytes, { position })
    return bytes
  }
  try {
    return use(read, fstatSync(file).size)
  } finally {
    closeSync(file)
  }
}

/** The pages that the write-ahead log holds, and the fewest that the journal had at any commit in it. */
function readLog(path: string, pageSize: number): { pages: Set<number>; fewest: number } {
  const log = { pages: new Set<number>(), fewest: Number.POSITIVE_INFINITY }
  if (!statSync(path, { throwIfNoEntry: false })) return log
  return reading(path, (read, size) => {
    const salt = read(LOG_HEADER.salt, 8)
    for (let at = LOG_HEADER.bytes; at + FRAME.bytes + pageSize <= size; at += FRAME.bytes + pageSize) {
      const frame = read(at, FRAME.bytes)
      if (!frame.subarray(FRAME.salt, FRAME.salt + 8).equals(salt)) break
      log.pages.add(frame.readUInt32BE(FRAME.page))
      log.fewest = Math.min(log.fewest, frame.readUInt32BE(FRAME.pagesAfterCommit) || log.fewest)
    }
    return log
  })
}

function lacksPages(path: string, size: number): boolean {
  if (size < HEADER.bytes) return true
  const header = reading(path, (read) => read(0, HEADER.bytes))
  // SQLite itself refuses a file of another kind.
  if (header.toString('latin1', 0, MAGIC.length) !== MAGIC) return false
  const pageSize = header.readUInt16BE(HEADER.pageSize)
  const pages = header.readUInt32BE(HEADER.pages)
  if (size >= pages * pageSize) return false
  // A crash or a full disk in mid-checkpoint leaves the file short too, but then the log has the rest.
  const log = readLog(`${path}-wal`, pageSize)
  for (let page = Math.floor(size / pageSize) + 1; page <= Math.min(pages, log.fewest); page++) {
    if (!log.pages.has(page) && page !== LOCK_OFFSET / pageSize + 1) return true
  }
  return false
}

/**
 * Throws if the journal has lost its end. SQLite would take a very short file for a new one, and does not look at
 * the length while there is a log. Closing a file drops this process's locks on it, so call this before it is open.
 */
export function refuseIfCut(path: string): void {
  const found = statSync(path, { throwIfNoEntry: false })
  if (!found) return
  const { size, mtimeMs, birthtimeMs } = found
  const logBytes = statSync(`${path}-wal`, { throwIfNoEntry: false })?.size ?? 0
  const isCut = size === 0 ? mtimeMs > birthtimeMs || logBytes > 0 : lacksPages(path, size)
  // A file that changes as it is read is another daemon's, which its lock will show.
  if (statSync(path).mtimeMs !== mtimeMs) return
  if (isCut) throw new JournalDamaged(path, size === 0 ? 'it has been emptied' : 'it has been cut short')
  if (logBytes > 0 && logBytes < LOG_HEADER.bytes) {
    const fix = `Restore a backup, or delete ${path}-wal to go on without its latest changes.`
    throw new FusionError('journal', `The journal ${path} is damaged (its log has been cut short).`, fix)
  }
}
