// Which DSH hosts agents. It is not always the user's own, which the plugin is installed into.
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { FusionError } from '../base/errors.ts'
import { CAN_HOST, DSH_MISSING, type Dsh, dshHome, dshIn, findDsh, privateDshFolder } from './find-dsh.ts'

export interface AgentDsh extends Dsh {
  /** Set when it must keep out of the user's DSH home. */
  ownHome?: string
}

export function privateDshHome(home: string): string {
  return join(home, 'agents', 'dsh-home')
}

/** The tested DSH does not boot with the credentials file that later ones write. */
function hasLaterKeys(folder: string): boolean {
  const keys = join(folder, '.credentials.yaml')
  return existsSync(keys) && /^version:/m.test(readFileSync(keys, 'utf8'))
}

export function cannotHost({ version }: Dsh): string {
  return `DSH ${version} cannot host agents, which need 0.1.0-rc.8 to 0.1.1.`
}

/** Undefined when installing the private copy would help. */
export function findAgentDsh(home: string, env: NodeJS.ProcessEnv = process.env): AgentDsh | undefined {
  const found = findDsh(home, env)
  if (found && found.source !== 'private' && CAN_HOST.test(found.version)) return found
  if (found?.source === 'DSH_NODE_MODULES') {
    const fix = 'Unset DSH_NODE_MODULES, which names it, then run `dsh-fusion restart` and `dsh-fusion setup codex`.'
    throw new FusionError('version_mismatch', cannotHost(found), fix)
  }
  const copy = dshIn(join(privateDshFolder(home), 'node_modules'))
  if (!copy || !CAN_HOST.test(copy.version)) return undefined
  // At each boot DSH points the links in profiles/node_modules at itself, even under another version that is running.
  // Once made, the folder stays in use: it holds the agents' sessions, and a daemon's PATH may lack the user's DSH.
  const ownHome = privateDshHome(home)
  const apart = found?.source !== 'private' || existsSync(ownHome) || hasLaterKeys(dshHome(env))
  return { ...copy, source: 'private', ...(apart && { ownHome }) }
}

export function requireAgentDsh(home: string): AgentDsh {
  const dsh = findAgentDsh(home)
  if (dsh) return dsh
  const theirs = findDsh(home)
  if (!theirs) throw DSH_MISSING
  const fix = 'Run `dsh-fusion setup codex` (or `setup claude`) to install a private copy for them.'
  throw new FusionError('version_mismatch', cannotHost(theirs), fix)
}
