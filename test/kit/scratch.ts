import { execFileSync } from 'node:child_process'
import { mkdtempSync, readdirSync, realpathSync, rmSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { newSecret } from '../../src/base/secrets.ts'
import type { Secrets } from './daemon-process.ts'

/** Fresh for each run, since a scratch daemon is as real as any other. */
export const SECRETS: Secrets = { ownerPassword: newSecret(), staticToken: newSecret(), bindingKey: newSecret() }

export async function inScratchFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'dsh-fusion-')))
  try {
    return await work(folder)
  } finally {
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 })
  }
}

export function residentMegabytes(pid: number): number {
  return Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)], { encoding: 'utf8' })) / 1024
}

/** The journal with its write-ahead log. */
export function journalBytes(home: string): number {
  const files = readdirSync(home).filter((name) => name.startsWith('journal.sqlite'))
  return files.reduce((sum, name) => sum + (statSync(join(home, name), { throwIfNoEntry: false })?.size ?? 0), 0)
}
