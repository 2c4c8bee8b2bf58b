// What one run is kept from and what it is given, as plain data. src/dsh/guard enforces it.
import { mkdirSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, join } from 'node:path'
import { attempt } from '../../base/attempt.ts'
import { expandPath, isWithin, realPath, realPaths } from '../../base/paths.ts'
import { type AgentsConfig, PROTECTED_FOLDERS } from '../../config/agents.ts'
import { AGENT_MARKER, copiesFolder } from '../../contract/agents.ts'
import type { Confinement } from '../../contract/agents-host.ts'
import { type CopyView, follow, toCopy, toProject } from '../../contract/copy-view.ts'
import { socketPath } from '../codex/lines.ts'
import type { Assignment } from '../execution.ts'
import { clientOf, sandboxOf } from './caller.ts'
import { lfsVariables, repositoryOfWorktree } from './git.ts'
import { credentialsAndSockets } from './hidden.ts'
import { protectedPaths } from './protected.ts'
import { storesFolder, storesFor } from './stores.ts'
import { makeTempFolder } from './temp.ts'
import { commandVariables } from './variables.ts'

export interface Surroundings {
  config: AgentsConfig
  home: string
  dshHome: string
  codexHomes: string[]
}

export function protectedNames({ allowWrite }: AgentsConfig): string[] {
  return PROTECTED_FOLDERS.filter((name) => !allowWrite.includes(name))
}

/**
 * The real paths that agents may not read. `agents.allowRead` can open a credential store of the user's, but never
 * the tokens and sockets with which an agent could drive the daemon or Codex.
 */
export function hiddenPaths({ config, home, dshHome, codexHomes }: Surroundings): string[] {
  const ours = [
    home,
    ...['.credentials.yaml', '.env'].map((name) => join(dshHome, name)),
    // Codex's config holds the agents token, and its socket starts turns with any sandbox.
    ...codexHomes.flatMap((one) => [join(one, 'config.toml'), join(one, 'auth.json'), socketPath(one)]),
    // The socket is a link into this folder, which also has those of other Codex homes.
    ...(process.getuid ? [`/tmp/codex-daemon-${process.getuid()}`] : []),
  ]
  const opened = config.allowRead.map((path) => realPath(expandPath(path)))
  const theirs = realPaths(credentialsAndSockets())
  return [...new Set([...realPaths(ours), ...theirs.filter((path) => !opened.includes(path))])]
}

/** Where a path leads for the agent. On the disk, a link to something in its copy's template leads nowhere. */
function placeOf(path: string, copy: CopyView | undefined): string {
  if (copy?.view !== 'placed') return realPath(path)
  const place = attempt(() => follow(copy, toProject(copy, path)))
  return place && isWithin(copy.path, place) ? place : realPath(path)
}

export function confinementOf({ agent, caller, copy }: Assignment, around: Surroundings): Confinement {
  const { config, home } = around
  const { id, cwd, permission } = agent
  // What the caller may not read or write in its project is closed in a copy of it too, which is merged back.
  const entries = (sandboxOf(caller)?.entries ?? []).flatMap((entry) =>
    copy && isWithin(copy.root, entry.path) ? [entry, { ...entry, path: toCopy(copy, entry.path) }] : [entry],
  )
  const denied = entries.filter(({ path, access }) => !/^(read|write)$/.test(access) && !isWithin(path, cwd))
  const hidden = [...hiddenPaths(around), ...denied.map(({ path }) => path)]
  const onlyRead = entries
    .filter(({ path, access }) => access === 'read' && path !== cwd && isWithin(cwd, path))
    .map(({ path }) => path)
    .filter((path) => !config.allowWrite.some((name) => name === basename(path)))
  const writes = permission === 'workspace-write'
  const readOnly = writes ? [...protectedPaths(cwd, protectedNames(config)), ...onlyRead] : []
  const sandboxed = permission !== 'danger-full-access'
  const network = config.network || !sandboxed
  const temp = makeTempFolder(home, id)
  const npmrcHidden = hidden.includes(realPath(join(homedir(), '.npmrc')))
  const variables = commandVariables({ path: clientOf(caller).path, temp, network, sandboxed, npmrcHidden })
  const copies = copiesFolder(home)
  // A sandbox can close only a folder that exists, and a background job may outlast the first copy's making.
  attempt(() => mkdirSync(copies, { recursive: true, mode: 0o700 }))
  const project = copy ? toProject(copy, cwd) : cwd
  const [layers, apart] = [writes ? storesFolder(home, id) : undefined, [copy?.root ?? cwd, copies, home]]
  const tools = sandboxed ? storesFor({ project, temp, layers, apart }) : undefined
  const mayCommit = writes && config.allowWrite.includes('.git')
  const lfs = sandboxed && temp && !mayCommit ? lfsVariables(project, temp) : {}
  return {
    hidden,
    readOnly: [...new Set(readOnly.map((path) => placeOf(path, copy)))],
    network,
    temp,
    variables: { ...variables, ...tools?.variables, ...lfs, ...config.env, [AGENT_MARKER]: home },
    tools: config.allowTools,
    copies,
    copy: copy && { root: copy.root, path: copy.path, view: copy.view },
    stores: tools?.stores,
    gitFolder: mayCommit && !copy ? repositoryOfWorktree(cwd) : undefined,
  }
}
