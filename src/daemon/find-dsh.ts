import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import which from 'which'
import { attempt } from '../base/attempt.ts'
import { FusionError } from '../base/errors.ts'
import { expandPath } from '../base/paths.ts'

export const DSH_PACKAGE = '@deepseek-ai/dsh'
export const TESTED_DSH = '0.1.0-rc.8'
/** 0.1.0-rc.8 to 0.1.1. Another version may boot well and bring tools that the host does not guard. */
export const CAN_HOST: RegExp = /^0\.1\.(0|0-rc\.([89]|\d\d+)|1|1-.+)$/
export const DSH_MISSING: FusionError = new FusionError(
  'not_found',
  'DSH was not found.',
  `Install it with \`npm install -g ${DSH_PACKAGE}\`, ` +
    'set DSH_NODE_MODULES to the node_modules folder that holds it, or let `dsh-fusion setup codex` install a private copy.',
)

export interface DshPackage {
  /** The real folder of the package. */
  root: string
  /** Its entry script. Run it with Node, which needs no shell on any system. */
  bin: string
  version: string
}

export interface Dsh extends DshPackage {
  source: 'DSH_NODE_MODULES' | 'PATH' | 'profiles' | 'private'
}

const MAX_SHIM_BYTES = 64 * 1024
/** How the shell and .cmd shims of npm, pnpm and Yarn name their script, relative to their own folder. */
const SHIM_TARGET = /"(?:\$basedir|%dp0%|%~dp0)[\\/]([^"\n]+\.[cm]?js)"/

/** The project folder in which `setup codex` installs a DSH of our own. */
export function privateDshFolder(home: string): string {
  return join(home, 'private', 'dsh')
}

/** Where DSH keeps its profiles and settings, by DSH's own rule. */
export function dshHome(env: NodeJS.ProcessEnv = process.env): string {
  return expandPath(env.DSH_HOME?.trim() ? env.DSH_HOME : '~/.dsh')
}

function readPackage(folder: string): DshPackage | undefined {
  return attempt(() => {
    const root = realpathSync(folder)
    const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))
    const bin = join(root, manifest.bin.dsh ?? manifest.bin)
    return manifest.name === DSH_PACKAGE && existsSync(bin) ? { root, bin, version: manifest.version } : undefined
  })
}

export function dshIn(nodeModules: string): DshPackage | undefined {
  return readPackage(join(nodeModules, DSH_PACKAGE))
}

function packageAbove(path: string): DshPackage | undefined {
  const parent = dirname(path)
  return parent === path ? undefined : (readPackage(parent) ?? packageAbove(parent))
}

/** Reads the command and never runs it: Debian's distributed shell is called `dsh` too. */
function packageBehind(command: string): DshPackage | undefined {
  const file = realpathSync(command)
  const target = statSync(file).size <= MAX_SHIM_BYTES && SHIM_TARGET.exec(readFileSync(file, 'utf8'))?.[1]
  const script = target ? resolve(dirname(file), target.replaceAll('\\', '/')) : file
  // A version manager's shim names no script. Its global packages stand beside the Node that it runs.
  const node = dirname(process.execPath)
  return packageAbove(script) ?? dshIn(join(node, '..', 'lib', 'node_modules')) ?? dshIn(join(node, 'node_modules'))
}

/** Looks in DSH_NODE_MODULES, on PATH, then for the private copy. A DSH_NODE_MODULES that holds no DSH is an error. */
export function findDsh(home: string, env: NodeJS.ProcessEnv = process.env): Dsh | undefined {
  const named = env.DSH_NODE_MODULES?.trim()
  if (named) {
    const found = dshIn(named) ?? dshIn(join(named, 'node_modules'))
    if (found) return { ...found, source: 'DSH_NODE_MODULES' }
    const fix = `Set it to the node_modules folder that holds ${DSH_PACKAGE}, or unset it.`
    throw new FusionError('not_found', `DSH_NODE_MODULES is ${named}, which holds no DSH.`, fix)
  }
  for (const command of which.sync('dsh', { all: true, nothrow: true, path: env.PATH }) ?? []) {
    const found = packageBehind(command)
    if (found) return { ...found, source: 'PATH' }
  }
  const found = dshIn(join(privateDshFolder(home), 'node_modules'))
  if (!found) return undefined
  // A DSH that is run through npx is on no PATH. Booting the private copy in its home would take over its links.
  const linked = dshIn(join(dshHome(env), 'profiles', 'node_modules'))
  return linked && !CAN_HOST.test(linked.version) ? { ...linked, source: 'profiles' } : { ...found, source: 'private' }
}
