import { existsSync, readFileSync, rmSync, watch } from 'node:fs'
import { attempt } from '../base/attempt.ts'
import { createFile, replaceFile } from '../base/write-file.ts'

/** Soon enough that a `start` right after the folder was deleted finds the ports free. */
const LOOK_MS = 250
/** While the file is there. Its deletion is also watched for, but a folder that is moved sends no event. */
const RESTING_LOOK_MS = 1000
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
  let timer: NodeJS.Timeout | undefined
  const lookIn = (ms: number): void => {
    clearTimeout(timer)
    timer = setTimeout(() => attempt(look), ms).unref()
  }
  const look = (): void => {
    misses = existsSync(path) ? 0 : misses + 1
    // First, so that a later look tries again if the disk is full or does not answer.
    lookIn(misses ? LOOK_MS : RESTING_LOOK_MS)
    if (isLost()) {
      stop()
      onLost()
    } else if (misses && misses % LOOKS_BEFORE_REWRITE === 0) createFile(path, text)
  }
  const soon = (): void => lookIn(LOOK_MS)
  const watcher = attempt(() => watch(path, { persistent: false }, soon).on('error', soon))
  const stop = (): void => {
    watcher?.close()
    clearTimeout(timer)
  }
  lookIn(RESTING_LOOK_MS)
  return () => {
    stop()
    removeAddress(path, (found) => found === text)
  }
}

/** The folder may have been made anew, so the file may be another process's. */
export function removeAddress(path: string, isOurs: (text: string) => boolean): void {
  // It may be gone, or the disk read-only. The address of a process that has ended misleads nobody.
  attempt(() => isOurs(readFileSync(path, 'utf8')) && rmSync(path))
}
