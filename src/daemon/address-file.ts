import { existsSync, readFileSync, rmSync } from 'node:fs'
import { createFile, replaceFile } from '../base/write-file.ts'

/** Soon enough that a `start` right after the folder was deleted finds the ports free. */
const LOOK_MS = 250
/** A folder that is being deleted loses its files one by one, and putting one back would make that fail. */
const LOOKS_BEFORE_REWRITE = 8

/** The file through which commands reach this process. Without it nobody could stop the process. */
export class AddressFile {
  readonly #path: string
  #text: string | undefined
  #timer: NodeJS.Timeout | undefined

  constructor(path: string) {
    this.#path = path
  }

  /** Writes the file, and again if it alone is deleted. Calls `onLost` once the state that it belongs to is gone. */
  publish(address: object, isLost: () => boolean, onLost: () => void): void {
    const text = JSON.stringify(address)
    replaceFile(this.#path, text)
    this.#text = text
    let misses = 0
    const look = (): void => {
      if (isLost()) {
        clearInterval(this.#timer)
        onLost()
      } else if (existsSync(this.#path)) misses = 0
      else if (++misses % LOOKS_BEFORE_REWRITE === 0) createFile(this.#path, text)
    }
    this.#timer = setInterval(() => {
      try {
        look()
      } catch {
        // The disk is full or does not answer. A later look tries again.
      }
    }, LOOK_MS).unref()
  }

  withdraw(): void {
    clearInterval(this.#timer)
    removeAddress(this.#path, (text) => text === this.#text)
  }
}

/** The folder may have been made anew, so the file may be another process's. */
export function removeAddress(path: string, isOurs: (text: string) => boolean): void {
  try {
    if (isOurs(readFileSync(path, 'utf8'))) rmSync(path)
  } catch {
    // It is gone, or the disk is read-only. The address of a process that has ended misleads nobody.
  }
}
