import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'
import { expect, onTestFinished, test } from 'vitest'
import { exemptLoopback } from '../../src/base/proxy.ts'
import { serveAgents } from '../support/agents.ts'
import { BIN, cli, makeHome, serve, tempFolder } from '../support/daemon.ts'
import { headless, startWeb } from '../support/dsh.ts'
import { startProxy } from '../support/proxy.ts'

test('commands, the doctor and the stdio server pass the proxy by', async () => {
  const { env, seen } = await startProxy()
  const { home } = await serve(makeHome(), { env })
  expect((await cli(home, ['status'], { env })).code).toBe(0)
  const alone = { ...env, DSH_HOME: tempFolder(), CODEX_HOME: tempFolder(), HOME: tempFolder() }
  const { checks } = JSON.parse((await cli(home, ['doctor', '--login', '--json'], { env: alone })).stdout)
  for (const id of ['daemon', 'ports', 'login'])
    expect(checks.find((check) => check.id === id)).toMatchObject({ status: 'ok' })

  const client = new Client({ name: 'tests', version: '1' })
  const server = { command: process.execPath, args: [BIN, 'mcp'], env: { ...env, DSH_FUSION_HOME: home } }
  await client.connect(new StdioClientTransport(server))
  onTestFinished(() => client.close())
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain('dsh_start')
  expect(seen).toEqual([])
})

test("DSH's plugin passes the proxy by", async () => {
  const { env, seen } = await startProxy()
  const daemon = await serve()
  const { done } = headless(daemon.home, 'A private prompt.', { env })
  const queued = async () => JSON.parse((await cli(daemon.home, ['requests', 'list', '--json'])).stdout)
  await Promise.race([done, expect.poll(queued, { timeout: 90_000 }).toHaveLength(1)])
  expect(seen).toEqual([])
  expect(await queued()).toHaveLength(1)
})

test('an agent on a local model, and one in DSH Web, pass the proxy by', async () => {
  const { env, seen } = await startProxy()
  const agents = await serveAgents(({ task }) => `${task} is done`, { env })
  expect(await agents.run('alpha')).toMatchObject({ answer: 'alpha is done' })

  const web = await startWeb(agents.home, { folder: agents.env.HOME, rows: agents.model.rows, env: agents.model.env })
  const { sessionId } = await web.call('session.create', { cwd: agents.folder() })
  const { agent_id } = await agents.call('dsh_attach', { web_url: web.url, session_id: sessionId })
  await agents.call('dsh_send', { agent_id, task: 'beta' })
  expect(await agents.call('dsh_wait', { agent_id })).toMatchObject({ answer: 'beta is done' })
  expect(seen).toEqual([])
})

test("a program that we start keeps the user's exceptions, and gains loopback", () => {
  const HTTPS_PROXY = 'http://proxy.test'
  expect(exemptLoopback({ HTTPS_PROXY, NO_PROXY: '.corp' }).no_proxy).toMatch(/^\.corp,127\.0\.0\.1,localhost/)
  expect(exemptLoopback({ HTTPS_PROXY, no_proxy: '*' }).NO_PROXY).toBe('*')
  expect(exemptLoopback({ PATH: '/bin' })).toEqual({ PATH: '/bin' })
})
