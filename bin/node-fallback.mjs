import { spawnSync } from 'node:child_process'
import { existsSync, rmSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { exclusively, fail, handOver } from './processes.mjs'

const NEEDS = `dsh-fusion needs Node 22.19 or a later 22, or Node 24 and up, and this is Node ${process.versions.node}.`
const INSTALL = 'Install Node 24 from https://nodejs.org'

/** @type {(prefix: string) => void} */
function install(prefix) {
  if (spawnSync('micromamba', ['--version']).error) fail(`${NEEDS} ${INSTALL}, or put micromamba on PATH.`)
  console.error(`${NEEDS} Installing conda-forge's Node 24 in ${prefix}, once.`)
  rmSync(prefix, { recursive: true, force: true })
  const args = [
    'create',
    '--yes',
    '--quiet',
    '--prefix',
    prefix,
    '--override-channels',
    '-c',
    'conda-forge',
    'nodejs=24',
  ]
  // Standard output may be JSON or an MCP stream, so set-up never writes there.
  if (spawnSync('micromamba', args, { stdio: ['ignore', 2, 2] }).status !== 0) {
    fail(`micromamba could not install Node 24. ${INSTALL}, or check the network and try again.`)
  }
}

/** @type {(inCheckout: boolean) => Promise<void>} */
export async function rerunOnNode24(inCheckout) {
  const cache = inCheckout
    ? fileURLToPath(new URL('../.cache', import.meta.url))
    : join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'dsh-fusion')
  const prefix = join(cache, 'node24')
  const node = process.platform === 'win32' ? join(prefix, 'node.exe') : join(prefix, 'bin', 'node')
  const complete = join(prefix, '.complete')
  if (!existsSync(complete)) {
    await exclusively(`${prefix}.lock`, () => {
      if (existsSync(complete)) return
      install(prefix)
      writeFileSync(complete, '')
    })
  }
  // DSH and npm start with whichever `node` is first on PATH.
  process.env.PATH = dirname(node) + delimiter + process.env.PATH
  await handOver(node, process.argv.slice(1), { tied: process.argv[2] === 'serve' })
}
