// Runs the DSH in test/dsh, cut off from the user's home and from the network. For tests, the demo and benchmarks.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const DSH_MODULES: string = fileURLToPath(new URL('../../dsh/node_modules', import.meta.url))
/** A script: run it with Node. */
export const DSH_BIN: string = join(DSH_MODULES, '@deepseek-ai/dsh/lib/bin.js')
export const PLUGIN: URL = new URL('../../../dist/dsh/index.js', import.meta.url)

/** One row of a DSH patch file. */
export type PatchRow = Record<string, unknown>

const NETWORK_OFF: PatchRow[] = ['llm-deepseek', 'web-search-deepseek'].map((id) => ({ id, disabled: true }))

/**
 * Makes `folder` the home of a DSH and returns the variables that say so.
 * `rows` join the home's own patch, which DSH applies to every profile.
 */
export function isolateDsh(folder: string, rows: PatchRow[] = []): Record<string, string> & { DSH_HOME: string } {
  if (!existsSync(DSH_BIN)) {
    throw new Error('DSH is missing. Run `npx pnpm --dir test/dsh install --frozen-lockfile --ignore-scripts`.')
  }
  const home = join(folder, '.dsh')
  mkdirSync(home, { recursive: true })
  // JSON is YAML.
  writeFileSync(join(home, 'cordis.patch.yml'), JSON.stringify([...NETWORK_OFF, ...rows], null, 2))
  // DSH also looks for skills under the user's home.
  return { DSH_HOME: home, HOME: folder, USERPROFILE: folder, DSH_TELEMETRY_DISABLED: '1', DEEPSEEK_API_KEY: '' }
}

/** The rows that load the built plugin and make one of its models the default. */
export function fusionRows(model = 'chatgpt'): PatchRow[] {
  return [
    { insert: [{ id: 'dsh-fusion', name: PLUGIN.href }] },
    { id: 'agent-default-model', config: { provider: 'fusion', model } },
  ]
}

export interface DshOptions {
  /** A scratch folder for DSH's own state. */
  folder: string
  /** The project. */
  cwd: string
  /** dsh-fusion's state folder. */
  home: string
  /** Default: `fusionRows()`. */
  rows?: PatchRow[]
  env?: Record<string, string>
}

export interface DshResult {
  code: number | null
  stdout: string
  stderr: string
}

export interface DshProcess {
  child: ChildProcessWithoutNullStreams
  dshHome: string
  done: Promise<DshResult>
  /** Resolves once DSH has printed `pattern` on either stream, and rejects if it ends first. */
  printed(pattern: RegExp): Promise<RegExpExecArray>
  stop(signal?: NodeJS.Signals): Promise<DshResult>
}

export function spawnDsh(args: string[], { folder, cwd, home, rows = fusionRows(), env }: DshOptions): DshProcess {
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('DSH_')))
  const isolation = isolateDsh(folder, rows)
  const child = spawn(process.execPath, [DSH_BIN, ...args], {
    cwd,
    env: { ...inherited, ...isolation, DSH_FUSION_HOME: home, ...env },
  })
  const output = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (chunk) => {
      output[name] += chunk
      child.emit('output')
    })
  }
  const done = once(child, 'close').then(([code]): DshResult => ({ code, ...output }))
  return {
    child,
    dshHome: isolation.DSH_HOME,
    done,
    printed: (pattern) =>
      new Promise((resolve, reject) => {
        const look = (): void => {
          const match = pattern.exec(output.stdout + output.stderr)
          if (match) resolve(match)
        }
        child.on('output', look)
        look()
        done.then(() => reject(new Error(`DSH ended without printing ${pattern}:\n${output.stdout}${output.stderr}`)))
      }),
    stop(signal = 'SIGTERM') {
      child.kill(signal)
      return done
    },
  }
}

export function spawnHeadless(task: string, options: DshOptions): DshProcess {
  return spawnDsh(['--profile', 'headless', task], options)
}

export function spawnWeb(options: DshOptions, port = 0): DshProcess {
  return spawnDsh(['--profile', 'web', '--no-open', '--port', String(port)], options)
}

export async function webUrl(web: DshProcess): Promise<string> {
  return (await web.printed(/http:\/\/127\.0\.0\.1:\d+(?=\D)/))[0]
}

/** Calls one method of DSH Web's API and returns its value. */
export async function callWeb<Value>(url: string, method: string, payload: unknown = {}): Promise<Value> {
  const reply = await fetch(`${url}/api/${method}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ type: 'client-request', rpcId: randomUUID(), method, payload }),
  })
  const body = await reply.text()
  const result = reply.ok ? JSON.parse(body).result : undefined
  if (!result?.ok) throw new Error(`DSH Web refused ${method}: ${body}`)
  return result.value
}
