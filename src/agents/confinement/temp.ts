// Each agent's own temp folder, which lasts from its first run until it is closed.
import { lstatSync, mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { attempt } from '../../base/attempt.ts'
import { FusionError } from '../../base/errors.ts'
import { removeTree } from '../../base/write-file.ts'
import { agentsTempFolder } from '../../contract/agents.ts'
import { storesFolder } from './stores.ts'

/** Makes the folder, and checks that it is ours: another user could have put a link or a folder there first. */
function ownFolder(path: string): string {
  mkdirSync(path, { recursive: true, mode: 0o700 })
  const found = lstatSync(path)
  if (found.isDirectory() && found.uid === process.getuid?.()) return path
  throw new FusionError('refused', `${path} is a link, or belongs to another user.`, 'Delete it, then try again.')
}

/** Without an id, the folder that holds them all. Null on Windows, where DSH's sandbox opens only a folder of its own. */
export function makeTempFolder(home: string, agentId = ''): string | null {
  return process.platform === 'win32' ? null : ownFolder(join(ownFolder(agentsTempFolder(home)), agentId))
}

/** Also removes what the agent has added to package managers' stores. */
export function removeTempFolder(home: string, agentId: string): void {
  for (const folder of [join(agentsTempFolder(home), agentId), storesFolder(home, agentId)]) {
    attempt(() => removeTree(folder))
  }
}
