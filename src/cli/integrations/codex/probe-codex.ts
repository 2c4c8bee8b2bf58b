// Asks a real Codex what it can do. Each probe has a Codex home of its own, so it starts none of the user's servers.
import { once } from 'node:events'
import { existsSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Readable } from 'node:stream'
import { spawn } from 'cross-spawn'
import { stringify } from 'smol-toml'
import { messageOf } from '../../../base/errors.ts'
import { jsonLines } from '../../../base/lines.ts'
import { VERSION } from '../../../base/package-info.ts'
import type { Codex } from '../../../daemon/find-codex.ts'
import { type Check, ok, warn } from '../../ui/check.ts'
import { type Entry, SERVER_NAME } from '../delegation/entry.ts'
import { type RunResult, run } from '../execute.ts'
import { removeFolder } from '../private-copies.ts'

const BOOT_MS = 60_000
const OFFLINE = {
  check_for_update_on_startup: false,
  analytics: { enabled: false },
  features: { plugins: false, remote_plugin: false, apps: false },
}

export function runCodex(
  { command: [program, ...first] }: Codex,
  codexHome: string,
  args: string[],
): Promise<RunResult> {
  return run(program, [...first, ...args], { env: { CODEX_HOME: codexHome } })
}

async function inScratchHome<T>(home: string, config: object, work: (codexHome: string) => Promise<T>): Promise<T> {
  const scratch = mkdtempSync(join(home, 'codex-probe-'))
  try {
    writeFileSync(join(scratch, 'config.toml'), stringify({ ...OFFLINE, ...config }))
    return await work(scratch)
  } finally {
    removeFolder(scratch)
  }
}

/** `problem` completes a sentence about that Codex. It goes by the protocol that Codex describes, not by its version. */
export function inspectCodex(home: string, codex: Codex): Promise<{ version: string; problem?: string }> {
  return inScratchHome(home, {}, async (scratch) => {
    const { ok: runs, output } = await runCodex(codex, scratch, ['--version'])
    const version = /^codex\S* (\S+)/m.exec(output)?.[1] ?? 'of an unknown version'
    if (!runs) return { version, problem: `does not run (${output.split('\n').at(-1)})` }
    await runCodex(codex, scratch, ['app-server', 'generate-json-schema', '--out', scratch])
    const schema = join(scratch, 'v2', 'TurnStartParams.json')
    const wakes = existsSync(schema) && readFileSync(schema, 'utf8').includes('"toolOutput"')
    return wakes ? { version } : { version, problem: 'is too old to be woken with a result' }
  })
}

/** With the user's own config, which may turn the feature off. */
export async function checkWaking(codex: Codex, codexHome: string): Promise<Check> {
  if (/^daemon_auto_start .* true\s*$/m.test((await runCodex(codex, codexHome, ['features', 'list'])).output)) {
    return ok('codex.wake', 'Codex starts its shared app server, through which threads are woken')
  }
  const problem = 'Codex does not start its shared app server, so its threads must wait with dsh_wait.'
  return warn('codex.wake', problem, 'Run `codex features enable daemon_auto_start`, or upgrade Codex.')
}

interface Reply {
  id?: number
  error?: { message: string }
  result?: { data?: { name: string; tools: object; toolsError?: string | null }[] }
}

/** Boots Codex's app server with `entry` as its one MCP server. Returns why it got no tools, if it got none. */
export function connectionProblem(home: string, codex: Codex, entry: Entry): Promise<string | undefined> {
  return inScratchHome(home, { mcp_servers: { [SERVER_NAME]: entry } }, async (scratch) => {
    const [program, ...first] = codex.command
    const env = { ...process.env, CODEX_HOME: scratch }
    // A Codex that rejects the entry goes on with its default config, which would fetch plugins.
    const args = [...first, '-c', 'features.plugins=false', 'app-server']
    const child = spawn(program, args, { env, cwd: home, stdio: 'pipe', timeout: BOOT_MS })
    const ended = once(child, 'close').catch(() => {})
    let log = ''
    child.on('error', (error) => {
      log = messageOf(error)
    })
    child.stderr?.on('data', (text) => {
      log += text
    })
    child.stdin?.on('error', () => {})
    const send = (message: object): unknown => child.stdin?.write(`${JSON.stringify(message)}\n`)
    try {
      send({ id: 1, method: 'initialize', params: { clientInfo: { name: 'dsh_fusion', version: VERSION } } })
      for await (const line of jsonLines(child.stdout as Readable)) {
        const { id, error, result }: Reply = line.startsWith('{') ? JSON.parse(line) : {}
        if (error) return error.message
        if (id === 1) {
          send({ method: 'initialized' })
          send({ id: 2, method: 'mcpServerStatus/list', params: { detail: 'toolsAndAuthOnly' } })
        } else if (id === 2) {
          const server = result?.data?.find(({ name }) => name === SERVER_NAME)
          return server && 'dsh_start' in server.tools ? undefined : (server?.toolsError ?? 'it lists no dsh_start')
        }
      }
      await ended
      return log.trim().split('\n').at(-1) || 'its app server ended without an answer'
    } finally {
      child.stdin?.end()
      child.stdout?.resume()
      await ended
    }
  })
}
