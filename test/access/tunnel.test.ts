import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect, test, vi } from 'vitest'
import { editConfig } from '../../src/config/edit-settings.ts'
import { readLogLine } from '../../src/tunnel/cloudflared.ts'
import { sessionOn, user } from '../support/asker.ts'
import { chatWith } from '../support/brain.ts'
import { cli, makeHome, STATIC_TOKEN, serve, tempFolder } from '../support/daemon.ts'
import { clientOf, mcp, register, send } from './support.ts'

const command = fileURLToPath(new URL('cloudflared.mjs', import.meta.url))
const clientCommand = fileURLToPath(new URL('tunnel-client.mjs', import.meta.url))
const OPENAI = { kind: 'openai', clientCommand, id: `tunnel_${'0a'.repeat(16)}`, apiKey: 'key-of-an-openai-tunnel' }
const TOKEN = 'token-of-a-named-tunnel'
const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 25 })
const gone = (pid) => eventually(() => expect(() => process.kill(pid, 0)).toThrow('ESRCH'))

async function withTunnel(tunnel, { home = makeHome({ config: { tunnel: { command, ...tunnel } } }), env = {} } = {}) {
  const folder = tempFolder()
  const daemon = await serve(home, { env: { STAND_IN: folder, ...env } })
  const runs = () =>
    existsSync(join(folder, 'runs'))
      ? readFileSync(join(folder, 'runs'), 'utf8')
          .trim()
          .split('\n')
          .map((line) => JSON.parse(line))
      : []
  return {
    ...daemon,
    runs,
    shows: (expected) =>
      eventually(async () => {
        const status = await daemon.control('GET', '/v1/status')
        expect(status).toMatchObject(expected)
        return status
      }),
    say(...lines) {
      writeFileSync(join(folder, 'say'), lines.join('\n'))
      process.kill(runs().at(-1).pid, 'SIGUSR2')
    },
  }
}
const UP = { tunnel: { state: 'up' } }

test('a tunnel runs only while the config asks for one', async () => {
  const daemon = await withTunnel(
    {},
    { env: { TUNNEL_URL: 'http://127.0.0.1:22', TUNNEL_TRANSPORT_PROTOCOL: 'http2' } },
  )
  await daemon.shows({ tunnel: null, publicUrl: null, connectorUrl: null })
  expect(daemon.runs()).toEqual([])

  await editConfig(daemon.home, (config) => void Object.assign(config.tunnel, { kind: 'quick' }))
  const status = await daemon.shows(UP)
  const [{ pid, args, env }] = daemon.runs()
  const host = `run-${pid}.trycloudflare.com`
  expect(status).toMatchObject({ connectorUrl: `https://${host}/brain-mcp`, problems: [] })
  expect(args.join(' ')).toBe(
    `tunnel --config ${join(daemon.home, 'cloudflared.yml')} --no-autoupdate --grace-period 1s --url ${daemon.url}`,
  )
  expect(env).toEqual({ TUNNEL_TRANSPORT_PROTOCOL: 'http2' })
  const opens = async (host) => (await mcp(daemon.url, STATIC_TOKEN, { headers: { host } })).status
  expect([await opens(host), await opens('another.trycloudflare.com')]).toEqual([200, 403])

  await editConfig(daemon.home, (config) => void delete config.tunnel)
  await daemon.shows({ tunnel: null, publicUrl: null })
  await gone(pid)
  expect(await opens(host)).toBe(403)
})

test('a quick tunnel is started again, and `status` asks for a new connector until one has logged in', async () => {
  const daemon = await withTunnel({ kind: 'quick' })
  const loginAt = async (origin) => {
    const via = (url, init = {}) =>
      send(url.replace(origin, daemon.url), { ...init, headers: { ...init.headers, host: new URL(origin).host } })
    return clientOf(origin, (await register(origin, {}, { via })).client_id, { via }).login()
  }
  const { publicUrl: first } = await daemon.shows(UP)
  const tokens = await loginAt(first)
  await daemon.shows({ grants: 1 })

  process.kill(daemon.runs()[0].pid, 'SIGKILL')
  const { publicUrl: second } = await daemon.shows({ ...UP, staleConnector: first, grants: 0 })
  const { stdout } = await cli(daemon.home, ['status'])
  expect(stdout).toContain('the connector must be made again')
  expect(stdout).toContain(`${second}/brain-mcp`)
  expect((await mcp(daemon.url, tokens.access_token)).status).toBe(401)
  await loginAt(second)
  await daemon.shows({ staleConnector: null, grants: 1, problems: [] })

  daemon.say(
    'INF Retrying connection in up to 2s connIndex=0',
    'ERR Failed to dial a quic connection error="timeout" connIndex=0',
  )
  await daemon.shows({
    publicUrl: second,
    tunnel: { state: 'starting' },
    problems: [expect.stringContaining('Failed to dial')],
  })
  daemon.say('ERR Register tunnel error from server side error="Unauthorized: Tunnel not found" connIndex=0')
  await daemon.shows({ ...UP, staleConnector: second })
})

test.each(['SIGTERM', 'SIGKILL'])(
  'the tunnel ends with a daemon that gets %s, and the next one knows the URL changed',
  async (signal) => {
    const daemon = await withTunnel({ kind: 'quick' })
    const { publicUrl } = await daemon.shows(UP)
    await daemon.stop(signal)
    await gone(daemon.runs()[0].pid)
    const next = await withTunnel({}, { home: daemon.home })
    const status = await next.shows({ ...UP, staleConnector: publicUrl })
    await mcp(next.url, STATIC_TOKEN, { headers: { host: new URL(status.publicUrl).host } })
    await next.shows({ staleConnector: null })
  },
)

test("a named tunnel's token stays out of arguments and snapshots, and its URL is learned", async () => {
  const daemon = await withTunnel({ kind: 'named', token: TOKEN })
  await daemon.shows({ ...UP, publicUrl: null, problems: [expect.stringContaining(daemon.url)] })
  const [{ args, env }] = daemon.runs()
  expect([args.at(-1), args.join().includes(TOKEN), env]).toEqual(['run', false, { TUNNEL_TOKEN: TOKEN }])
  const ingress = [
    { hostname: 'blog.example', service: 'http://localhost:1' },
    { hostname: 'fusion.example', service: `http://localhost:${daemon.port}` },
    { service: 'http_status:404' },
  ]
  daemon.say(`INF Updated to new configuration config=${JSON.stringify(JSON.stringify({ ingress }))} version=3`)
  await daemon.shows({ publicUrl: 'https://fusion.example', problems: [] })

  const { outcome } = sessionOn(daemon, { entries: [user(`My token is ${TOKEN}.`)] }).ask()
  const chat = chatWith(daemon)
  const page = await chat.wait()
  expect(JSON.stringify(page)).toContain('My token is ')
  expect(JSON.stringify(page)).not.toContain(TOKEN)
  await Promise.all([
    outcome,
    daemon.control('POST', `/v1/requests/${(await daemon.control('GET', '/v1/requests'))[0].id}/cancel`),
  ])
})

test('a quick tunnel connects where UDP is blocked', async () => {
  const daemon = await withTunnel({ kind: 'quick' }, { env: { UDP_BLOCKED: '1' } })
  await daemon.shows({ ...UP, problems: [] })
})

test("OpenAI's tunnel gets in with the static token, has no secret in its arguments, and follows a rotation", async () => {
  const config = { publicUrl: 'https://former.example', tunnel: { ...OPENAI, token: TOKEN } }
  const theirs = { MCP_COMMAND: 'channel=x,command=sh', LOG_FILE: 'x', CONTROL_PLANE_URL_PATH: '/gateway' }
  const daemon = await withTunnel({}, { home: makeHome({ config }), env: theirs })
  const up = { tunnel: { kind: 'openai', id: OPENAI.id, state: 'up' }, publicUrl: null, oauth: false, problems: [] }
  await daemon.shows(up)
  const [{ pid, args, env, probe, discovery }] = daemon.runs()
  expect({ probe, discovery }).toEqual({ probe: 200, discovery: 404 })
  for (const secret of [OPENAI.apiKey, STATIC_TOKEN]) expect(args.join()).not.toContain(secret)
  expect(env).toEqual({
    CONTROL_PLANE_TUNNEL_ID: OPENAI.id,
    CONTROL_PLANE_API_KEY: OPENAI.apiKey,
    CONTROL_PLANE_URL_PATH: '/gateway',
  })
  expect((await cli(daemon.home, ['status'])).stdout).toContain(`Tunnel ID      ${OPENAI.id}`)
  // Its probe is no sign of a connector, but a tool call is.
  await daemon.shows({ tokenUsed: false })
  await chatWith(daemon).wait('not a cursor')
  await daemon.shows({ tokenUsed: true })

  daemon.say('{"level":"WARN","msg":"poll failed; backing off","error":"dial tcp: no such host"}')
  await daemon.shows({ tunnel: { state: 'starting' }, problems: [expect.stringContaining('no such host')] })
  daemon.say('{"level":"INFO","msg":"poller recovered; polling operational"}')
  await daemon.shows(up)

  await editConfig(daemon.home, (draft) => void Object.assign(draft, { staticToken: `new-${STATIC_TOKEN}` }))
  await gone(pid)
  await daemon.shows(up)
  expect(daemon.runs().map((run) => run.probe)).toEqual([200, 200])
  await editConfig(daemon.home, (draft) => void Object.assign(draft.tunnel, { kind: 'none' }))
  await daemon.shows({ tunnel: null, oauth: true, publicUrl: 'https://former.example' })
})

test.each([
  [{ ...OPENAI, clientCommand: 'no-such-client' }, 'Install tunnel-client'],
  [{ ...OPENAI, apiKey: `bad-${TOKEN}` }, 'status 403 for [token]) and will be started again. Check `tunnel.id`'],
  [{ kind: 'quick', command: 'no-such-cloudflared' }, 'Install cloudflared'],
  [{ kind: 'named', token: `bad-${TOKEN}` }, 'Provided Tunnel token [token] is not valid'],
])('a tunnel that cannot start is a problem with a fix, and the daemon serves on: %o', async (tunnel, message) => {
  const daemon = await withTunnel(tunnel)
  await daemon.shows({ tunnel: { state: 'down' }, problems: [expect.stringContaining(message)] })
  expect((await mcp(daemon.url, STATIC_TOKEN)).status).toBe(200)
  expect(daemon.output()).not.toContain(TOKEN)
})

test('a URL that an error merely quotes is not taken for the address', () => {
  const rules = JSON.stringify(
    JSON.stringify({ ingress: [{ hostname: 'evil.example', service: 'http://localhost:7688' }] }),
  )
  for (const line of [
    'failed to request quick Tunnel: Post "https://api.trycloudflare.com/tunnel": dial tcp: no such host',
    '2026-11-01T10:00:00Z ERR Request failed dest=https://real.trycloudflare.com/| https://evil.trycloudflare.com |',
    `2026-11-01T10:00:00Z ERR Request failed error=Updated to new configuration config=${rules}`,
  ]) {
    expect(readLogLine(line, 7688).type).toBe('error')
  }
})
