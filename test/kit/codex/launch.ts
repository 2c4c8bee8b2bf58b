// Runs the Codex in node_modules, cut off from the user's home and from the network. For tests and benchmarks.
import { spawn } from 'node:child_process'
import { EventEmitter, on, once } from 'node:events'
import { globSync, mkdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { stringify } from 'smol-toml'
import { type Line, type OpenLine, sharedLine, socketPath } from '../../../src/agents/codex/lines.ts'
import { jsonLines } from '../../../src/base/lines.ts'
import { AGENTS_MCP_PATH, agentsToken } from '../../../src/contract/agents.ts'
import { findDaemon } from '../../../src/contract/control-client.ts'

const PACKAGES = fileURLToPath(new URL('../../../node_modules/@openai', import.meta.url))
/** The native program. Killing the package's Node wrapper would leave it running. */
export const CODEX_BIN: string = join(PACKAGES, globSync('codex-*/vendor/*/bin/codex', { cwd: PACKAGES })[0] ?? '')

export type CodexEnv = Record<string, string> & { CODEX_HOME: string }

/** The variables of a Codex whose home folder is `folder`, and for which `modelUrl` is the only way out. */
export function codexEnv(folder: string, modelUrl: string): CodexEnv {
  const offline = { HTTPS_PROXY: modelUrl, NO_PROXY: '127.0.0.1,localhost' }
  return { PATH: process.env.PATH ?? '', HOME: folder, CODEX_HOME: join(folder, '.codex'), LANG: 'C.UTF-8', ...offline }
}

export function codexConfig(modelUrl: string, cwd: string): object {
  return {
    model: 'mock',
    model_provider: 'mock',
    sandbox_mode: 'workspace-write',
    web_search: 'disabled',
    check_for_update_on_startup: false,
    // A scripted model calls a tool at once, where a person would still be typing.
    mcp_optional_startup_grace_ms: 60_000,
    analytics: { enabled: false },
    features: { plugins: false, remote_plugin: false, apps: false, daemon_updates: false, shell_snapshot: false },
    tui: { animations: false, show_tooltips: false },
    model_providers: { mock: { name: 'mock', base_url: `${modelUrl}/v1`, wire_api: 'responses' } },
    projects: { [cwd]: { trust_level: 'trusted' } },
  }
}

/** Writes `config` with the running daemon of `home` as the MCP server. */
export function writeCodexConfig({ CODEX_HOME }: CodexEnv, home: string, config: object): void {
  const dsh = {
    url: `http://127.0.0.1:${findDaemon(home).controlPort}${AGENTS_MCP_PATH}`,
    http_headers: { authorization: `Bearer ${agentsToken(home)}`, 'x-codex-home': encodeURIComponent(CODEX_HOME) },
    default_tools_approval_mode: 'approve',
  }
  mkdirSync(CODEX_HOME, { recursive: true })
  writeFileSync(join(CODEX_HOME, 'config.toml'), stringify({ ...config, mcp_servers: { dsh } }))
}

/** A client of the app server that does what a user's would: it starts threads, follows them and sends prompts. */
export class CodexClient extends EventEmitter {
  #line: Line | undefined
  #lastId = 0

  static connect({ CODEX_HOME }: CodexEnv): Promise<CodexClient> {
    return CodexClient.over(sharedLine(CODEX_HOME))
  }

  static async over(openLine: OpenLine, name = 'scripted_user'): Promise<CodexClient> {
    const client = new CodexClient()
    const message = (text: string): void => {
      const message = JSON.parse(text)
      client.emit(message.method ? `/${message.method}` : `reply ${message.id}`, message.params ?? message)
    }
    client.#line = await openLine({ message, closed() {} })
    const capabilities = { experimentalApi: true }
    await client.call('initialize', { clientInfo: { name, version: '1' }, capabilities })
    client.#line.send(JSON.stringify({ method: 'initialized' }))
    return client
  }

  async call<Result>(method: string, params: object): Promise<Result> {
    const id = ++this.#lastId
    this.#line?.send(JSON.stringify({ id, method, params }))
    const [{ result, error }] = await once(this, `reply ${id}`)
    if (error) throw new Error(`Codex refused ${method}: ${error.message}`)
    return result
  }

  async startThread(params: object): Promise<string> {
    return (await this.call<{ thread: { id: string } }>('thread/start', params)).thread.id
  }

  /** Sends a prompt. `ended` resolves with the turn's status. */
  async prompt(
    threadId: string,
    text: string,
    settings: object = {},
  ): Promise<{ turnId: string; ended: Promise<string> }> {
    const completed = on(this, '/turn/completed')
    const input = [{ type: 'text', text }]
    const { turn } = await this.call<{ turn: { id: string } }>('turn/start', { threadId, input, ...settings })
    const ended = async (): Promise<string> => {
      for await (const [event] of completed) if (event.turn.id === turn.id) return event.turn.status
      return 'unknown'
    }
    return { turnId: turn.id, ended: ended() }
  }

  close(): void {
    this.#line?.close()
  }
}

export interface AppServerProcess {
  client: CodexClient
  signal(name: NodeJS.Signals): void
  stop(): Promise<void>
}

/** The shared app server, on the socket where a plain `codex` would start it, but as a child that can be ended. */
export async function spawnAppServer(env: CodexEnv): Promise<AppServerProcess> {
  const child = spawn(CODEX_BIN, ['app-server', '--listen', 'unix://'], { env, stdio: ['ignore', 'ignore', 'pipe'] })
  const exited = once(child, 'exit')
  let log = ''
  child.stderr.on('data', (text) => {
    log += text
  })
  // It announces nothing when it listens.
  while (child.exitCode === null) {
    const client = await CodexClient.connect(env).catch(() => sleep(25))
    if (!client) continue
    const socket = realpathSync(socketPath(env.CODEX_HOME))
    const stop = async (): Promise<void> => {
      client.close()
      if (child.kill('SIGKILL')) await exited
      for (const path of [socket, `${socket}.lock`]) rmSync(path, { force: true })
    }
    return { client, signal: (name) => void child.kill(name), stop }
  }
  throw new Error(`Codex's app server ended:\n${log}`)
}

/** An app server on stdio, as the desktop app and the IDE extension each run one. No other process can call it. */
export async function spawnApp(env: CodexEnv, name = 'codex_vscode'): Promise<AppServerProcess> {
  const child = spawn(CODEX_BIN, ['app-server'], { env, stdio: ['pipe', 'pipe', 'ignore'] })
  const exited = once(child, 'exit')
  child.stdin.on('error', () => {})
  const client = await CodexClient.over(async ({ message }) => {
    const read = async (): Promise<void> => {
      for await (const line of jsonLines(child.stdout)) if (line) message(line)
    }
    void read()
    return { send: (text) => void child.stdin.write(`${text}\n`), close: () => void child.stdin.end() }
  }, name)
  const stop = async (): Promise<void> => {
    if (child.kill('SIGKILL')) await exited
  }
  return { client, signal: (name) => void child.kill(name), stop }
}
