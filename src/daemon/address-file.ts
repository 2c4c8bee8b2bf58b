import { existsSync, readFileSync, rmSync } from 'node:fs'
import { attempt } from '../base/attempt.ts'
import { createFile, replaceFile } from '../base/write-file.ts'

/** Soon enough that a `start` right after the folder was deleted finds the ports free. */
const LOOK_MS = 250
/** A folder that is being deleted loses its files one by one, and putting one back would make that fail. */
const LOOKS_BEFORE_REWRITE = 8

/**
 * Writes the file through which commands reach this process, and again if it alone is deleted: without it nobody could
 * stop the process. Calls `onLost` once the state that it belongs to is gone. Returns what withdraws the file.
 */
export function publishAddress(path: string, address: object, isLost: () => boolean, onLost: () => void): () => void {
  const text = JSON.stringify(address)
  replaceFile(path, text)
  let misses = 0
  const look = (): void => {
    if (isLost()) {
      clearInterval(timer)
      onLost()
    } else if (existsSync(path)) misses = 0
    else if (++misses % LOOKS_BEFORE_REWRITE === 0) createFile(path, text)
  }
  // If the disk is full or does not answer, a later look tries again.
  const timer = setInterval(() => attempt(look), LOOK_MS).unref()
  return () => {
    clearInterval(timer)
    removeAddress(path, (found) => found === text)
  }
}

/** The folder may have been made anew, so the file may be another process's. */
export function removeAddress(path: string, isOurs: (text: string) => boolean): void {
  // It may be gone, or the disk read-only. The address of a process that has ended misleads nobody.
  attempt(() => isOurs(readFileSync(path, 'utf8')) && rmSync(path))
}
