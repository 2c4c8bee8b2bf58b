import { existsSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { z } from 'zod'
import { FusionError } from '../../../base/errors.ts'
import { replaceFile } from '../../../base/write-file.ts'

/** What set-up has changed outside the state folder, so that `uninstall` finds it from any shell. */
const recordSchema = z.object({
  /** By Codex home. `skill` is the hash of the skill as it was installed. */
  codex: z.record(z.string(), z.object({ skill: z.string(), madeConfig: z.boolean() })).default(() => ({})),
  /** The values of CLAUDE_CONFIG_DIR, with '' for none. */
  claude: z.array(z.string()).default(() => []),
  /** For each of those, the hash of the skill as it was installed. */
  claudeSkills: z.record(z.string(), z.string()).default(() => ({})),
})
type ClientRecord = z.infer<typeof recordSchema>

function recordFile(home: string): string {
  return join(home, 'clients.json')
}

export function readRecord(home: string): ClientRecord {
  const file = recordFile(home)
  try {
    return recordSchema.parse(existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {})
  } catch (cause) {
    throw new FusionError('bad_config', `${file} is damaged.`, 'Delete it, then run this again.', { cause })
  }
}

export function isEmpty({ codex, claude }: ClientRecord): boolean {
  return Object.keys(codex).length + claude.length === 0
}

export function editRecord(home: string, change: (record: ClientRecord) => unknown): void {
  const record = readRecord(home)
  change(record)
  if (isEmpty(record)) rmSync(recordFile(home), { force: true })
  else replaceFile(recordFile(home), JSON.stringify(record, null, 2))
}
