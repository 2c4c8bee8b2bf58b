import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { expect } from 'vitest'
import which from 'which'
import { remember, subjectOf } from '../../src/agents/confinement/check/verdicts.ts'
import { isWithin, realPath } from '../../src/base/paths.ts'
import { configFile } from '../../src/config/state-folder.ts'
import { AGENTS_MCP_PATH, agentsTempFolder, agentsTokenFile, copiesFolder } from '../../src/contract/agents.ts'
import { ACP_DSH, ACP_MODULES } from '../kit/acp/install.ts'
import { makeHome, serve, tempFolder } from './daemon.ts'
import { mockDeepSeek } from './deepseek.ts'
import { DSH_MODULES, dshEnv } from './dsh.ts'
import { fileScope, onFinished } from './lifetime.ts'

/** Spares a test the barrier check, which has tests of its own. */
export function takeAsChecked(home, dshHome) {
  remember(home, { subject: subjectOf(ACP_DSH, dshHome), at: Date.now(), verdict: { findings: [] } })
}

const inTemp = (path) =>
  process.platform !== 'win32' && ['/tmp', tmpdir()].some((temp) => isWithin(realPath(temp), path))

/** A Node that commands can run. Bubblewrap hides the temp folder, and with it the Node of a clone that lies there. */
export const SANDBOX_NODE =
  [process.execPath, ...(which.sync('node', { all: true, nothrow: true }) ?? [])].find(
    (path) => !inTemp(realPath(path)),
  ) ?? process.execPath

/** A folder outside the temp folder, where DSH's sandbox lets every agent write. */
export function guardedFolder(group = 'projects') {
  const cache = fileURLToPath(new URL('../../node_modules/.cache', import.meta.url))
  const parent = join(inTemp(cache) ? `/var/tmp/dsh-fusion-tests-${process.getuid()}` : cache, group)
  mkdirSync(parent, { recursive: true })
  return tempFolder(parent)
}

/** A real MCP client on the agents' endpoint. `call` returns a tool's JSON, and throws a tool error's text. */
export async function connectAgents(daemon) {
  const client = new Client({ name: 'tests', version: '1' })
  const headers = { authorization: `Bearer ${readFileSync(agentsTokenFile(daemon.home), 'utf8')}` }
  const url = new URL(AGENTS_MCP_PATH, daemon.controlUrl)
  await client.connect(new StreamableHTTPClientTransport(url, { requestInit: { headers } }))
  onFinished(() => client.close())
  const call = async (name, args = {}, { meta, ...options } = {}) => {
    const reply = await client.callTool({ name, arguments: args, _meta: meta }, undefined, {
      timeout: 110_000,
      ...options,
    })
    if (reply.isError) throw new Error(reply.content[0].text)
    return JSON.parse(reply.content[0].text)
  }
  return { client, call }
}

/** The `_meta` of a Codex with this sandbox. `more` are further pairs of a path and its access. */
export function codexCaller(sandbox_mode, workspace, more = []) {
  const entry = ([path, access]) => ({ path: { type: 'path', path }, access })
  const writes =
    sandbox_mode === 'workspace-write' ? [[workspace, 'write'], [join(workspace, '.git'), 'read'], ...more] : []
  const entries = [{ path: { type: 'special', value: { kind: 'root' } }, access: 'read' }, ...writes.map(entry)]
  const state = { permissionProfile: { file_system: { entries } }, sandboxCwd: pathToFileURL(workspace).href }
  return { meta: { 'x-codex-turn-metadata': { sandbox_mode }, 'codex/sandbox-state-meta': state } }
}

/** Puts these `agents` settings in force until the test ends. */
export function useConfig(home, agents) {
  const file = configFile(home)
  const before = readFileSync(file, 'utf8')
  writeFileSync(file, JSON.stringify({ ...JSON.parse(before), agents }))
  onFinished(() => writeFileSync(file, before))
}

/** Agents of a `sharedAgents` whose task is a list of tool calls. `attempt` returns what each call gave. */
export async function obedient(serveShared, agentsConfig) {
  // It does nothing about a message in words, such as that of a failed check.
  const callsIn = (task) => (task.startsWith('[') ? JSON.parse(task) : [])
  const agents = await serveShared(({ task, step }) => callsIn(task)[step] ?? 'Done.', agentsConfig)
  const attempt = async (calls, args, caller) => {
    const { answer, error } = await agents.run(JSON.stringify(calls), args, caller)
    expect(error ?? answer).toBe('Done.')
    return agents.model.calls.at(-1).results
  }
  return Object.assign(agents, { attempt })
}

/**
 * A daemon whose agents run in real DSH on a scripted model.
 * `folder()` makes a project, `run(task, args)` starts an agent and waits, and `restart(signal)` replaces the daemon.
 */
export async function serveAgents(
  script,
  { host = 'plugin', config = {}, env = {}, rows = [], home = makeHome({ config }) } = {},
) {
  for (const beside of [agentsTempFolder(home), copiesFolder(home)]) {
    onFinished(() => rmSync(beside, { recursive: true, force: true }))
  }
  const model = await mockDeepSeek(script)
  const dsh = dshEnv([...model.rows, ...rows])
  const DSH_NODE_MODULES = host === 'acp' ? ACP_MODULES : DSH_MODULES
  const all = { ...dsh, CODEX_HOME: join(dsh.HOME, '.codex'), DSH_NODE_MODULES, ...model.env, ...env }
  if (host === 'acp') takeAsChecked(home, all.DSH_HOME)
  const agents = {
    home,
    model,
    env: all,
    folder: () => guardedFolder(),
    call: (...args) => agents.connection.call(...args),
    async run(task, args = {}, options = {}) {
      const { agent_id } = await agents.call('dsh_start', { task, cwd: args.cwd ?? guardedFolder(), ...args }, options)
      return agents.call('dsh_wait', { agent_id })
    },
    async restart(signal = 'SIGTERM') {
      await agents.daemon?.stop(signal)
      agents.daemon = await serve(home, { env: all })
      agents.connection = await connectAgents(agents.daemon)
      agents.client = agents.connection.client
    },
  }
  await agents.restart()
  return agents
}

/**
 * Call it at the top of a test file. It returns a `serveAgents` whose daemon and DSH serve all of that file's tests.
 * Each test brings its script and any `agents` settings, and finds no agent, model call or log line of an earlier one. `options` may be a function.
 */
export function sharedAgents(options = {}) {
  const forFile = fileScope()
  let script = null
  let shared = null
  async function start() {
    const agents = await serveAgents((call) => script(call), typeof options === 'function' ? await options() : options)
    const { restart } = agents
    return Object.assign(agents, { restart: (signal) => forFile(() => restart(signal)) })
  }
  return async (testScript, agentsConfig) => {
    script = testScript
    const agents = shared ?? (await forFile(start))
    // Shared again only once it is clean. After a failure to clean it, the next test starts its own.
    shared = null
    onFinished(async () => {
      const listed = await agents.call('dsh_list', { limit: 100 })
      for (const { agent_id } of listed.agents) await agents.call('dsh_close', { agent_id })
      await agents.daemon.control('POST', '/v1/agents/gc', { days: 0, force: true })
      expect((await agents.call('dsh_list')).total).toBe(0)
      agents.model.calls.length = 0
      agents.daemon.clearOutput()
      shared = agents
    })
    if (agentsConfig) useConfig(agents.home, agentsConfig)
    return agents
  }
}
