import { homedir } from 'node:os'
import { join, resolve } from 'node:path'

/** Where a Codex started from this process would keep its config and its app server's socket. */
export function defaultCodexHome(): string {
  return resolve(process.env.CODEX_HOME || join(homedir(), '.codex'))
}
