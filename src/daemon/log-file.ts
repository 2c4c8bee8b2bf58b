import { appendFileSync, existsSync, renameSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { attempt } from '../base/attempt.ts'

const MAX_BYTES = 5 * 1024 * 1024
const OLD_FILES = 3

/** The file in use, or at `age` 1 and up an older one. */
export function logFile(home: string, age = 0): string {
  return join(home, age === 0 ? 'daemon.log' : `daemon.${age}.log`)
}

/**
 * Adds a line, rotating a full file first. The daemon and its supervisor share the file, so neither keeps it open,
 * and the write is synchronous, so the last words before a crash are there.
 */
export function appendLog(home: string, line: string): void {
  // A full disk must not end the daemon. The journal reports it to whoever is affected.
  attempt(() => {
    if ((statSync(logFile(home), { throwIfNoEntry: false })?.size ?? 0) >= MAX_BYTES) {
      for (let age = OLD_FILES; age > 0; age--) {
        if (existsSync(logFile(home, age - 1))) renameSync(logFile(home, age - 1), logFile(home, age))
      }
    }
    appendFileSync(logFile(home), line, { mode: 0o600 })
  })
}

/** Keeps text from outside, such as a session's name, from steering the terminal. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, '\uFFFD')
}

/** One of pino's JSON lines, for a person. */
export function formatLogLine(line: string): string {
  try {
    const { time, level, msg = '', pid: _pid, err, ...fields } = JSON.parse(line)
    const details = Object.entries(fields).map(([name, value]) => ` ${name}=${JSON.stringify(value)}`)
    const cause = err ? `\n${err.stack || JSON.stringify(err)}` : ''
    return printable(`${time} ${level.toUpperCase().padEnd(5)} ${msg}${details.join('')}${cause}`)
  } catch {
    return printable(line)
  }
}
