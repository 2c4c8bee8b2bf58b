// The most that a caller may give an agent: which permission, and in which folder.
import { existsSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, isAbsolute, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { z } from 'zod'
import { FusionError } from '../base/errors.ts'
import { isWithin, realPath } from '../base/paths.ts'
import { defaultCodexHome } from '../config/codex-home.ts'
import { PERMISSIONS, type Permission } from '../contract/agents.ts'
import type { Confinement } from '../contract/agents-host.ts'
import { socketPath } from './codex/app-server.ts'
import type { Caller } from './extension.ts'
import type { HostOptions } from './hosts/host.ts'

/** A server that declares this capability gets Codex's sandbox in the `_meta` of every call. */
export const SANDBOX_STATE = 'codex/sandbox-state-meta'

const turnSchema = z.object({ sandbox_mode: z.string().optional() })
const entrySchema = z.object({ path: z.object({ path: z.string().optional() }), access: z.string() })
const stateSchema = z.object({
  sandboxCwd: z.string().transform((cwd) => (cwd.startsWith('file:') ? fileURLToPath(cwd) : cwd)),
  permissionProfile: z
    .object({ file_system: z.object({ entries: z.array(entrySchema).optional() }).optional() })
    .optional(),
})

interface Sandbox {
  permission: Permission
  cwd?: string
  /** The folders that Codex names, each writable or not. */
  folders: { path: string; writable: boolean }[]
}

/** Undefined for a caller that is no Codex. What a Codex leaves unsaid counts as the least. */
function sandboxOf({ meta }: Caller): Sandbox | undefined {
  if (!(meta['x-codex-turn-metadata'] || meta[SANDBOX_STATE])) return undefined
  const mode = turnSchema.safeParse(meta['x-codex-turn-metadata']).data?.sandbox_mode
  const state = stateSchema.safeParse(meta[SANDBOX_STATE]).data
  const cwd = state && realPath(state.sandboxCwd)
  const named = state?.permissionProfile?.file_system?.entries?.flatMap(({ path: { path }, access }) =>
    path ? [{ path: realPath(path), writable: access === 'write' }] : [],
  )
  const folders = named?.length ? named : cwd ? [{ path: cwd, writable: true }] : []
  const inferred = named?.some((folder) => folder.writable) ? 'workspace-write' : 'read-only'
  return { permission: PERMISSIONS.find((known) => known === mode) ?? inferred, cwd, folders }
}

function mayWrite({ folders }: Sandbox, cwd: string): boolean {
  const around = folders.filter(({ path }) => isWithin(path, cwd))
  return around.sort((a, b) => b.path.length - a.path.length)[0]?.writable ?? false
}

const exceeds = (a: Permission, b: Permission): boolean => PERMISSIONS.indexOf(a) > PERMISSIONS.indexOf(b)

function refuse(problem: string, fix: string): never {
  throw new FusionError('refused', problem, fix)
}

/** The real path of a folder that exists. */
export function realFolder(cwd: string): string {
  if (!isAbsolute(cwd)) throw new FusionError('bad_request', `cwd must be an absolute path, and "${cwd}" is not.`)
  if (!existsSync(cwd))
    throw new FusionError('bad_request', `The folder ${cwd} does not exist.`, 'Create it, or name another.')
  if (!statSync(cwd).isDirectory()) throw new FusionError('bad_request', `${cwd} is a file.`, 'Name a folder as cwd.')
  return realPath(cwd)
}

/** The project that `cwd` belongs to: the calling Codex's folder, else the Git checkout, else `cwd` itself. */
export function workspaceOf(cwd: string, caller: Caller): string {
  const codex = sandboxOf(caller)?.cwd
  if (codex && isWithin(codex, cwd)) return codex
  for (let folder = cwd; folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, '.git'))) return folder
  }
  return cwd
}

type CeilingOptions = Pick<HostOptions, 'config' | 'home' | 'dshHome'>

export class Ceiling {
  readonly #options: CeilingOptions
  readonly #codexHomes = new Set([defaultCodexHome()])

  constructor(options: CeilingOptions) {
    this.#options = options
  }

  defaultFor(caller: Caller): Permission {
    return sandboxOf(caller)?.permission === 'read-only' ? 'read-only' : 'workspace-write'
  }

  /** Throws unless this caller may put an agent to work in `cwd`, a real path. */
  check(caller: Caller, permission: Permission, cwd: string): void {
    const { config, home, dshHome } = this.#options
    const { allowFullAccess, allowAboveCaller, roots } = config()
    const sandbox = sandboxOf(caller)
    const { codexHome } = caller
    if (codexHome && isAbsolute(codexHome) && existsSync(codexHome)) this.#codexHomes.add(codexHome)
    if (permission === 'danger-full-access' && !allowFullAccess) {
      const fix = 'Use workspace-write, or ask the user to set agents.allowFullAccess in config.json.'
      refuse('danger-full-access is off.', fix)
    }
    if (sandbox && exceeds(permission, sandbox.permission) && !allowAboveCaller) {
      const fix = "Use an agent with less, or ask the user to widen Codex's sandbox or set agents.allowAboveCaller."
      refuse(`${permission} is more than your own sandbox, ${sandbox.permission}.`, fix)
    }
    if ([home, dshHome].some((folder) => isWithin(realPath(folder), cwd))) {
      refuse(`${cwd} lies in the state folder of dsh-fusion or DSH.`, 'Name a project folder.')
    }
    if (permission === 'read-only') return
    const held = [homedir(), home, dshHome, ...this.#codexHomes].find((path) => isWithin(cwd, realPath(path)))
    if (held || cwd === dirname(cwd)) {
      refuse(`An agent may not write in ${cwd}, which holds ${held ?? 'a whole drive'}.`, 'Name a project folder.')
    }
    if (!sandbox || sandbox.permission === 'danger-full-access' || mayWrite(sandbox, cwd)) return
    if (sandbox.permission === 'read-only' && sandbox.cwd && isWithin(sandbox.cwd, cwd)) return
    if (roots.some((root) => isWithin(realPath(root), cwd))) return
    const fix =
      'Name a folder inside it, use read-only, or ask the user to add this one to agents.roots in config.json.'
    refuse(`${cwd} is outside what your workspace (${sandbox.cwd ?? 'which Codex did not name'}) may write.`, fix)
  }

  confinement(): Confinement {
    const { config, home, dshHome } = this.#options
    const hidden = [
      home,
      ...['.credentials.yaml', '.env'].map((name) => join(dshHome, name)),
      // Codex's config holds the agents token, and its socket starts turns with any sandbox.
      ...[...this.#codexHomes].flatMap((one) => [join(one, 'config.toml'), join(one, 'auth.json'), socketPath(one)]),
      // The socket is a link into this folder, which also has those of other Codex homes.
      ...(process.getuid ? [`/tmp/codex-daemon-${process.getuid()}`] : []),
    ]
    return { hidden: [...new Set(hidden.map(realPath))], network: config().network }
  }
}
