// Package managers and compilers keep their stores in the home folder, which a sandboxed command cannot write.
// Where it can, the sandbox shows the user's store through a layer, which keeps what the agent writes there.
import { hash } from 'node:crypto'
import { existsSync, readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'
import { attempt } from '../../base/attempt.ts'
import { isWithin, realPath } from '../../base/paths.ts'
import type { Confinement } from '../../contract/agents-host.ts'
import { makeLayer } from '../../contract/holder.ts'
import { canLayer } from './system.ts'

/** By the variable that moves it, each cache that a tool can start anew in the agent's temp folder. */
const MOVABLE = {
  npm_config_cache: '.npm',
  YARN_GLOBAL_FOLDER: '.yarn/berry',
  BUN_INSTALL_CACHE_DIR: '.bun/install/cache',
  PIP_CACHE_DIR: '.cache/pip',
  UV_CACHE_DIR: '.cache/uv',
  GOCACHE: '.cache/go-build',
  CCACHE_DIR: '.cache/ccache',
}
const FIXED = `.cache/pnpm .cache/yarn .cache/node/corepack .cargo/registry .cargo/git go/pkg .m2/repository .gradle
  .nuget/packages`.split(/\s+/)

/** Holds an agent's layers, until it is closed. */
export const storesFolder = (home: string, agentId: string): string => join(home, 'agents', 'stores', agentId)

/** The store from which pnpm installed the packages that `folder` uses, and that pnpm's major version. */
function pnpmOf(folder: string): { store: string; major: number } | undefined {
  // YAML up to pnpm 10.28, and JSON since.
  const text = attempt(() => readFileSync(join(folder, 'node_modules', '.modules.yaml'), 'utf8'))
  if (text === undefined) return folder === dirname(folder) ? undefined : pnpmOf(dirname(folder))
  const [, written] = /^\s*"?storeDir"?: (.+?),?\r?$/m.exec(text) ?? []
  const store = written && (attempt(() => String(JSON.parse(written))) ?? written.replace(/^'|'$/g, ''))
  return store ? { store, major: Number(/pnpm@(\d+)/.exec(text)?.[1] ?? 0) } : undefined
}

/** A pnpm that cannot link from its store chooses another, and then deletes the `node_modules` that came from the first. */
function pnpmVariables({ store, major }: { store: string; major: number }): Record<string, string> {
  // It adds the last part, such as `v11`, itself. Before version 11 it read only npm's variables.
  return { [major < 11 ? 'npm_config_store_dir' : 'pnpm_config_store_dir']: dirname(store) }
}

interface Needs {
  /** The agent's folder as the user has it. */
  project: string
  temp: string | null
  /** From `storesFolder`. Unset for an agent that cannot write. */
  layers: string | undefined
  /** No store may lie in or above these. */
  apart: string[]
}

export function storesFor({
  project,
  temp,
  layers,
  apart,
}: Needs): Required<Pick<Confinement, 'stores' | 'variables'>> {
  const stores: NonNullable<Confinement['stores']> = []
  /** Returns whether the agent can write it. */
  const lend = (place: string): boolean => {
    if (!layers || !existsSync(place)) return false
    const path = realPath(place)
    const isApart = !apart.some((other) => isWithin(other, path) || isWithin(path, other))
    if (!isApart || !canLayer(path, dirname(layers))) return false
    const layer = join(layers, hash('sha256', path).slice(0, 16))
    if (!existsSync(join(layer, 'lower'))) makeLayer(layer, { lower: path })
    stores.push({ path, layer })
    return true
  }
  const pnpm = pnpmOf(project)
  const variables = pnpm ? pnpmVariables(pnpm) : {}
  // An agent can write the file that names it, so it must at least look like a store.
  if (pnpm && /v\d+$/.test(realPath(pnpm.store)) && existsSync(join(pnpm.store, 'files'))) lend(pnpm.store)
  for (const place of FIXED) lend(join(homedir(), place))
  for (const [name, place] of Object.entries(MOVABLE)) {
    if (!lend(join(homedir(), place)) && temp) variables[name] = join(temp, place)
  }
  return { stores, variables }
}
