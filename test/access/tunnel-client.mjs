#!/usr/bin/env node
// A stand-in for OpenAI's tunnel-client, with $STAND_IN as in cloudflared.mjs. It probes the MCP server as the real one
// does. With a key that may read the tunnel but not use it, it logs in the worst order and never ends.
import { appendFileSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseArgs } from 'node:util'

const args = process.argv.slice(2)
const file = (name) => join(process.env.STAND_IN, name)
const names = ['server-url', 'extra-headers', 'discovery-extra-headers', 'max-concurrent-requests'].map(
  (name) => `mcp.${name}`,
)
const options = Object.fromEntries(
  [...names, 'health.listen-addr', 'log.format', 'log.level'].map((name) => [name, { type: 'string' }]),
)
const { values } = parseArgs({ args, options, allowPositionals: true })
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => /^(CONTROL_PLANE|MCP|LOG|TUNNEL)_/.test(name)),
)
const log = (level, msg, more = {}) =>
  console.log(
    values['log.format'] === 'json' ? JSON.stringify({ time: new Date(), level, msg, ...more }) : `${level} ${msg}`,
  )

process.on('SIGUSR2', () => console.log(readFileSync(file('say'), 'utf8')))
log('INFO', 'poller started')
const url = values['mcp.server-url']
const [, header, variable] = /^(.+): env:(\w+)$/.exec(values['mcp.extra-headers'])
const probe = await fetch(url, {
  method: 'POST',
  headers: {
    [header]: process.env[variable],
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  },
  body: JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'tools/list' }),
})
const discovery = await fetch(new URL('/.well-known/oauth-protected-resource/brain-mcp', url))
const run = { pid: process.pid, args, env, probe: probe.status, discovery: discovery.status }
appendFileSync(file('runs'), `${JSON.stringify(run)}\n`)

const key = env.CONTROL_PLANE_API_KEY
if (key.startsWith('bad')) log('WARN', 'poll failed; backing off', { error: `status 403 for ${key}`, status_code: 403 })
log('INFO', 'tunnel metadata fetched', { tunnel_id: env.CONTROL_PLANE_TUNNEL_ID })
setInterval(() => {}, 60_000)
