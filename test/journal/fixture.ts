import { cpSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { guardedFolder } from '../support/agents.ts'
import { tempFolder } from '../support/daemon.ts'

const FOLDER = join(import.meta.dirname, 'fixtures', 'format-1')

/** What the chat, the connector, the browser and Codex held when 0.1.0 stopped. */
export const clients = JSON.parse(readFileSync(join(FOLDER, 'clients.json'), 'utf8'))

/** The variables of a daemon that starts at the moment when 0.1.0 stopped, so that nothing has expired. */
export const BACK_THEN = {
  NODE_OPTIONS: `--import ${new URL('clock-at.mjs', import.meta.url)}`,
  CLOCK_AT: String(clients.stoppedAt),
}

/** Opens the journal of a stopped daemon for one use. */
export function withJournal(home, use) {
  const db = new DatabaseSync(join(home, 'journal.sqlite'))
  try {
    return use(db)
  } finally {
    db.close()
  }
}

/** A copy of the state folder that 0.1.0 left, whose paths lead to folders of this test. `sql` runs on format 1. */
export function copyOfFormat1({ cwd = guardedFolder(), sql = '' } = {}) {
  const home = tempFolder()
  cpSync(FOLDER, home, { recursive: true })
  withJournal(home, (db) => {
    db.prepare('UPDATE agents SET cwd = ?, workspace = ?').run(cwd, cwd)
    db.prepare('UPDATE completions SET codex_home = ?').run(tempFolder())
    db.exec(sql)
  })
  return home
}

export function refresh({ url }, refresh_token = clients.grant.refresh_token) {
  const body = new URLSearchParams({ grant_type: 'refresh_token', client_id: clients.grant.client_id, refresh_token })
  return fetch(`${url}/oauth/token`, { method: 'POST', body })
}
