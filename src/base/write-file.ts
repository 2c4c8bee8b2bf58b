import { randomUUID } from 'node:crypto'
import {
  chmodSync,
  existsSync,
  linkSync,
  lstatSync,
  readdirSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs'
import { join, sep } from 'node:path'
import stubborn from 'stubborn-fs'
import { attempt } from './attempt.ts'
import { explainDisk } from './disk-fault.ts'

/** Retries, since Windows refuses while a virus scanner has the file open. */
function rename(from: string, to: string): void {
  stubborn.retry.renameSync({ timeout: 1000 })(from, to)
}

function publish(path: string, text: string, move: (from: string, to: string) => void): void {
  const draft = `${path}.${randomUUID()}.tmp`
  try {
    writeFileSync(draft, text, { mode: 0o600, flush: true })
    move(draft, path)
  } catch (error) {
    throw explainDisk(error, path)
  } finally {
    if (existsSync(draft)) rmSync(draft)
  }
}

/** Writes an owner-only file. A reader sees the old text or the new, never a part. */
export function replaceFile(path: string, text: string): void {
  publish(path, text, rename)
}

/** As `replaceFile`, for a file of the user's. It keeps its mode, and a link, as into a dotfiles folder, stays a link. */
export function rewriteFile(path: string, text: string): void {
  const target = realpathSync(path)
  const { mode } = statSync(target)
  replaceFile(target, text)
  chmodSync(target, mode)
}

/**
 * Lets the owner empty every folder below this one, and yields at each entry. Go and Bazel leave folders without write
 * permission, which only root can empty as they are. Files keep their modes, since some are hard links to the user's.
 */
export function* unlocking(folder: string): Generator<void> {
  // As bytes, since a name need not be valid text.
  const waiting = [Buffer.from(folder)]
  while (waiting.length > 0) {
    yield
    const path = waiting.pop() as Buffer
    if (!attempt(() => lstatSync(path).isDirectory())) continue
    attempt(() => chmodSync(path, 0o700))
    const names = attempt(() => readdirSync(path, 'buffer')) ?? []
    for (const name of names) waiting.push(Buffer.concat([path, Buffer.from(sep), name]))
  }
}

export function removeTree(path: string): void {
  const removal = (): void => rmSync(path, { recursive: true, force: true, maxRetries: 5 })
  try {
    removal()
  } catch {
    Array.from(unlocking(path))
    removal()
  }
}

/** Throws a `DiskFault` unless a small file can be written in `folder`. It leaves none behind. */
export function requireWritable(folder: string): void {
  try {
    publish(join(folder, 'write-test'), 'x'.repeat(4096), () => {})
  } catch (error) {
    throw explainDisk((error as Error).cause ?? error, folder)
  }
}

/** As `replaceFile`, but a file that exists is left alone, even one that another process makes at the same moment. */
export function createFile(path: string, text: string): void {
  if (existsSync(path)) return
  try {
    publish(path, text, linkSync)
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error
  }
}
