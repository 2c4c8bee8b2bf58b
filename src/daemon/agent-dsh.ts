// Which DSH hosts agents. It is not always the user's own, which the plugin is installed into.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { FusionError } from '../base/errors.ts'
import {
  CAN_HOST,
  DSH_MISSING,
  type Dsh,
  dshIn,
  findDesktopCommand,
  findDsh,
  privateDshFolder,
  usedByTheirDsh,
} from './find-dsh.ts'

export interface AgentDsh extends Dsh {
  /** Set when it must keep out of the user's DSH home. */
  ownHome?: string
}

export function privateDshHome(home: string): string {
  return join(home, 'agents', 'dsh-home')
}

/** Why the user's own DSH is not the one that hosts agents. Undefined if they have none. */
export function cannotHost(home: string, env: NodeJS.ProcessEnv = process.env): string | undefined {
  const version = findDsh(home, env)?.version
  if (!version && !usedByTheirDsh(home, env) && !findDesktopCommand(env)) return undefined
  return `${version ? `DSH ${version}` : 'Your DSH'} cannot host agents, which need the npm package of 0.1.0-rc.8 to 0.1.1.`
}

/** Undefined when installing the private copy would help. */
export function findAgentDsh(home: string, env: NodeJS.ProcessEnv = process.env): AgentDsh | undefined {
  const found = findDsh(home, env)
  if (found && found.source !== 'private' && CAN_HOST.test(found.version)) return found
  if (found?.source === 'DSH_NODE_MODULES') {
    const fix = 'Unset DSH_NODE_MODULES, which names it, then run `dsh-fusion restart` and `dsh-fusion setup codex`.'
    throw new FusionError('version_mismatch', String(cannotHost(home, env)), fix)
  }
  const copy = dshIn(join(privateDshFolder(home), 'node_modules'))
  if (!copy || !CAN_HOST.test(copy.version)) return undefined
  // At each boot DSH points the links in profiles/node_modules at itself, even under another version that is running.
  // Once made, the folder stays in use: it holds the agents' sessions, and a daemon's PATH may lack the user's DSH.
  const ownHome = privateDshHome(home)
  const apart = found?.source !== 'private' || existsSync(ownHome)
  return { ...copy, source: 'private', ...(apart && { ownHome }) }
}

export function requireAgentDsh(home: string): AgentDsh {
  const dsh = findAgentDsh(home)
  if (dsh) return dsh
  const problem = cannotHost(home)
  if (!problem) throw DSH_MISSING
  const fix = 'Run `dsh-fusion setup codex` (or `setup claude`) to install a private copy for them.'
  throw new FusionError('version_mismatch', problem, fix)
}
