#!/usr/bin/env node
// A stand-in for cloudflared. It opens no tunnel: it records how it was run, and logs what the real program would.
// The folder $STAND_IN holds `runs`, which it appends to, and `say`, whose lines it prints on SIGUSR2.
import { appendFileSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

const args = process.argv.slice(2)
const file = (name) => join(process.env.STAND_IN, name)
const log = (text) => console.error(`${new Date().toISOString()} ${text}`)
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith('TUNNEL_')))

process.on('SIGUSR2', () => readFileSync(file('say'), 'utf8').split('\n').forEach(log))
appendFileSync(file('runs'), `${JSON.stringify({ pid: process.pid, args, env })}\n`)

if (env.TUNNEL_TOKEN?.startsWith('bad')) {
  console.error(`Provided Tunnel token ${env.TUNNEL_TOKEN} is not valid.\nSee 'cloudflared tunnel run --help'.`)
  process.exit(255)
}
if (args.includes('--url')) {
  log('INF Requesting new quick Tunnel on trycloudflare.com...')
  log('INF |  Your quick Tunnel has been created! Visit it at (it may take some time to be reachable):  |')
  log(`INF |  https://run-${process.pid}.trycloudflare.com                                     |`)
}
const register = (protocol) =>
  log(`INF Registered tunnel connection connIndex=0 event=0 location=ams01 protocol=${protocol}`)
if (process.env.UDP_BLOCKED) {
  log('ERR Failed to dial a quic connection error="timeout: no recent network activity" connIndex=0')
  log('INF Retrying connection in up to 2s connIndex=0')
  // Unless told otherwise, a quick tunnel keeps to QUIC.
  if (env.TUNNEL_TRANSPORT_PROTOCOL === 'auto') setTimeout(register, 500, 'http2')
} else {
  register('quic')
}
setInterval(() => {}, 60_000)
