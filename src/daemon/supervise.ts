import { once } from 'node:events'
import { statSync } from 'node:fs'
import { type AddressInfo, createServer, type Socket } from 'node:net'
import { newSecret, sameSecret } from '../base/secrets.ts'
import type { SupervisorStatus } from '../contract/status.ts'
import { publishAddress } from './address-file.ts'
import { Supervisor } from './supervisor.ts'
import { ANSWER_TIMEOUT_MS, STOP_SIGNALS, type SupervisorAddress, supervisorFile } from './supervisor-link.ts'

/** Makes this process the supervisor of `home`, and ends it when the daemon is stopped. The caller holds the lock. */
export async function supervise(home: string, foreground: boolean): Promise<Supervisor> {
  const supervisor = new Supervisor(home)
  const token = newSecret()

  async function answer(socket: Socket, line: string): Promise<void> {
    const [given, verb, node, bin] = line.trim().split(' ')
    if (!sameSecret(given, token)) return void socket.destroy()
    socket.setTimeout(0)
    if (node && bin && verb !== 'status') supervisor.offer([decodeURIComponent(node), decodeURIComponent(bin)])
    if (verb === 'start' || verb === 'restart' || verb === 'stop') await supervisor[verb]()
    const { restarts, failure } = supervisor
    const reply = JSON.stringify({ pid: process.pid, foreground, restarts, failure } satisfies SupervisorStatus)
    // After `stop` our exit closes the socket, so the caller returns only when we are gone.
    if (verb === 'stop') socket.write(reply)
    else socket.end(reply)
  }

  const server = createServer((socket) => {
    socket.setTimeout(ANSWER_TIMEOUT_MS, () => socket.destroy())
    socket.on('error', () => {}).once('data', (line) => answer(socket, line.toString()))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const address: SupervisorAddress = { pid: process.pid, port: (server.address() as AddressInfo).port, token }
  const folderId = (): bigint | undefined => statSync(home, { bigint: true, throwIfNoEntry: false })?.ino
  const ours = folderId()
  const isLost = (): boolean => folderId() !== ours
  let withdraw: () => void
  try {
    withdraw = publishAddress(supervisorFile(home), address, isLost, () => supervisor.stop())
  } catch (error) {
    server.close()
    throw error
  }

  for (const signal of STOP_SIGNALS) process.on(signal, () => supervisor.stop())
  supervisor.once('stopped', () => {
    withdraw()
    setImmediate(() => process.exit(0))
  })
  return supervisor
}
