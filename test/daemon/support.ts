import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { onTestFinished } from 'vitest'
import { BIN, cli, makeHome } from '../support/daemon.ts'

/** A state folder whose background daemon, if any, is stopped when the test ends. */
export function managedHome(options = {}) {
  const home = makeHome(options)
  onTestFinished(async () => void (await cli(home, ['stop'])))
  return home
}

export function isRunning(pid) {
  try {
    process.kill(pid, 0)
    // In a container nobody may reap an orphan that has ended.
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))
  } catch {
    return false
  }
}

/** Runs Node beside the test, until the test ends. */
export function background(args, env = {}, node = process.execPath) {
  const child = spawn(node, args, { env: { ...process.env, ...env } })
  const exited = once(child, 'exit')
  let output = ''
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk))
  onTestFinished(async () => {
    child.kill()
    await exited
  })
  return { child, exited, output: () => output }
}

export function backgroundCli(home, args) {
  return background([BIN, ...args], { DSH_FUSION_HOME: home })
}

export async function takePort(port = 0) {
  const server = createServer((socket) => socket.destroy())
  await once(server.listen(port, '127.0.0.1'), 'listening')
  const release = () => new Promise((resolve) => server.close(() => resolve(undefined)))
  onTestFinished(release)
  return { port: server.address().port, release }
}
