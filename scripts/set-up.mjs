// What a bare clone needs before anything runs. Each step does nothing when its result is current.
// It imports no package, and runs on Node 20 too, so that a plain `npm ci` can build.
import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { exclusively, fail } from '../bin/processes.mjs'

export const ROOT = fileURLToPath(new URL('..', import.meta.url))
const BUILD_NODE = 'scripts/build-node.mjs'
const BUILD_WEB = 'scripts/build-web.mjs'
const DSH_PINS = ['test/dsh/package.json', 'test/dsh/pnpm-lock.yaml']
/** Not among the dependencies, since it is 300 MB that only the tests need. */
const CLAUDE_PINS = ['test/kit/claude/package.json', 'test/kit/claude/pnpm-lock.yaml']
/** The pnpm of a project that agents work on, which is newer than the one that set-up runs. */
const PNPM_PINS = ['test/kit/pnpm/package.json', 'test/kit/pnpm/pnpm-lock.yaml']
const BUILD_INPUTS = [
  ...DSH_PINS,
  'src',
  'brain-prompts',
  'browser-autowake',
  BUILD_NODE,
  BUILD_WEB,
  'scripts/set-up.mjs',
  'tsconfig.json',
  'package.json',
  'package-lock.json',
]

/** @type {(path: string) => string} */
const inRoot = (path) => join(ROOT, path)
/** @type {(path: string) => string | undefined} */
const read = (path) => (existsSync(inRoot(path)) ? readFileSync(inRoot(path), 'utf8') : undefined)

/**
 * Output goes to standard error, since the command that follows may print JSON.
 * @type {(program: string, args: string[], options?: import('node:child_process').SpawnSyncOptions) => void}
 */
export function run(program, args, options = {}) {
  const { status, error } = spawnSync(program, args, { cwd: ROOT, stdio: ['ignore', 2, 2], ...options })
  if (status !== 0)
    fail(`\`${basename(program)} ${args.join(' ')}\` failed. ${error?.message ?? 'Its output is above.'}`)
}

/** @type {(path: string) => string[]} */
export function filesIn(path) {
  if (!existsSync(inRoot(path))) return []
  if (!statSync(inRoot(path)).isDirectory()) return [path]
  return readdirSync(inRoot(path))
    .sort()
    .flatMap((name) => filesIn(`${path}/${name}`))
}

/** @type {(stampFile: string, inputs: string[], work: () => void) => void} */
function unlessCurrent(stampFile, inputs, work) {
  const hash = createHash('sha256')
  for (const file of inputs.flatMap(filesIn)) hash.update(`${file}\0`).update(readFileSync(inRoot(file)))
  const stamp = hash.digest('hex')
  if (read(stampFile) === stamp) return
  rmSync(inRoot(stampFile), { force: true })
  work()
  writeFileSync(inRoot(stampFile), stamp)
}

/** @type {() => void} */
function installDependencies() {
  /** @type {(lockfile: string) => Record<string, { version: string, optional?: boolean }>} */
  const packagesOf = (lockfile) => JSON.parse(read(lockfile) ?? '{}').packages ?? {}
  const installed = packagesOf('node_modules/.package-lock.json')
  const current = Object.entries(packagesOf('package-lock.json')).every(
    ([path, { version, optional }]) => path === '' || optional || installed[path]?.version === version,
  )
  if (current) return
  console.error('Installing dependencies.')
  // The last three undo what `npm install --global` and `npm pack --dry-run` pass down to `prepare`.
  const args = ['ci', '--ignore-scripts', '--include=dev', '--global=false', '--location=project', '--dry-run=false']
  const npm = process.env.npm_execpath
  if (npm?.endsWith('npm-cli.js')) run(process.execPath, [npm, ...args])
  else run('npm', args, { shell: process.platform === 'win32' })
}

/** @type {() => void} */
function build() {
  unlessCurrent('dist/built-from', BUILD_INPUTS, () => {
    console.error('Building.')
    run(process.execPath, [BUILD_NODE])
    run(process.execPath, [BUILD_WEB])
    // Set-up installs a private DSH from these, and the package ships nothing from test/.
    for (const file of DSH_PINS) cpSync(inRoot(file), inRoot(`dist/private-dsh/${basename(file)}`))
  })
}

/** @type {(name: string, pins: string[]) => void} */
function installPinned(name, pins) {
  const folder = dirname(pins[0] ?? '')
  unlessCurrent(`${folder}/node_modules/.installed-from`, pins, () => {
    console.error(`Installing ${name} in ${folder}.`)
    const args = ['--dir', folder, 'install', '--frozen-lockfile', '--ignore-scripts', '--loglevel=error']
    run(process.execPath, ['node_modules/pnpm/bin/pnpm.cjs', ...args], { env: { ...process.env, CI: 'true' } })
  })
}

/** @type {(options?: { dsh?: boolean, claude?: boolean, pnpm?: boolean }) => Promise<void>} */
export function setUp({ dsh = false, claude = false, pnpm = false } = {}) {
  return exclusively(inRoot('.cache/set-up.lock'), () => {
    installDependencies()
    build()
    if (dsh) installPinned('DSH', DSH_PINS)
    if (claude) installPinned('Claude Code', CLAUDE_PINS)
    if (pnpm) installPinned('pnpm', PNPM_PINS)
  })
}
