import { EventEmitter, once } from 'node:events'
import { realpath } from 'node:fs/promises'
import { connect } from 'node:net'
import { join } from 'node:path'
import { Duplex } from 'node:stream'
import { JSONRPCClient, JSONRPCErrorException } from 'json-rpc-2.0'
import type { WebSocket } from 'ws'
import { z } from 'zod'
import { VERSION } from '../../base/package-info.ts'

const TIMEOUT_MS = 15_000
const CLOSED = "Codex's app server closed the connection"

/** Codex read the call and said no, so the call changed nothing. After any other error, nobody knows. */
export class Refusal extends Error {}

const threadNotice = z.object({ threadId: z.string(), status: z.object({ type: z.string() }).optional() })

/** Opens a byte stream to the app server of a Codex home. */
export type Dial = (codexHome: string) => Promise<Duplex>

export function socketPath(codexHome: string): string {
  return join(codexHome, 'app-server-control', 'app-server-control.sock')
}

/** The path is a link to a short one. Following it first gets round the limit of about 100 bytes on socket paths. */
export const dialSocket: Dial = async (codexHome) => connect(await realpath(socketPath(codexHome)))

/** For Windows, where Node cannot open a Unix socket: Codex itself carries the bytes. */
export async function dialProxy([program = '', ...args]: string[], codexHome: string): Promise<Duplex> {
  const { spawn } = await import('cross-spawn')
  const env = { ...process.env, CODEX_HOME: codexHome }
  const child = spawn(program, [...args, 'app-server', 'proxy'], { env, stdio: 'pipe', windowsHide: true })
  await once(child, 'spawn')
  child.stderr?.resume()
  // Only the readable and writable halves: the proxy ends when its input does.
  const halves = { readable: child.stdout, writable: child.stdin }
  return Duplex.from(halves as unknown as Duplex).once('close', () => child.kill())
}

/** One connection to Codex's shared app server. It follows no thread, so it keeps none loaded. */
export class AppServer extends EventEmitter<{ threadChanged: [threadId: string]; close: [] }> {
  /** When each loaded thread was first heard of. Resuming a thread changes none of the times that Codex keeps. */
  readonly heardAt = new Map<string, number>()
  readonly #socket: WebSocket
  readonly #rpc = new JSONRPCClient((call) => this.#socket.send(JSON.stringify(call)))

  static async open(codexHome: string, dial: Dial = dialSocket): Promise<AppServer> {
    const { WebSocket } = await import('ws')
    const stream = await dial(codexHome)
    const socket = new WebSocket('ws://localhost/', { createConnection: () => stream, perMessageDeflate: false })
    const server = new AppServer(socket)
    try {
      await once(socket, 'open', { signal: AbortSignal.timeout(TIMEOUT_MS) })
      await server.call('initialize', { clientInfo: { name: 'dsh_fusion', title: 'dsh-fusion', version: VERSION } })
    } catch (error) {
      server.close()
      throw error
    }
    socket.send(JSON.stringify({ method: 'initialized' }))
    return server
  }

  private constructor(socket: WebSocket) {
    super()
    this.#socket = socket
    // Every error is followed by `close`.
    socket.on('error', () => {})
    socket.on('message', (data) => {
      try {
        const message = JSON.parse(String(data))
        if (message.method === undefined) this.#rpc.receive(message)
        else this.#hear(message.method, threadNotice.safeParse(message.params).data)
      } catch {
        this.close()
      }
    })
    socket.on('close', () => {
      this.#rpc.rejectAllPendingRequests(CLOSED)
      this.emit('close')
    })
  }

  async call(method: string, params: object): Promise<unknown> {
    if (this.#socket.readyState !== this.#socket.OPEN) throw new Error(CLOSED)
    const timer = setTimeout(() => this.close(), TIMEOUT_MS)
    try {
      return await this.#rpc.request(method, params)
    } catch (error) {
      // The library's own errors, as for a closed connection, have the code 0.
      throw error instanceof JSONRPCErrorException && error.code !== 0 ? new Refusal(error.message) : error
    } finally {
      clearTimeout(timer)
    }
  }

  close(): void {
    this.#socket.terminate()
  }

  /** Codex's own requests, such as approvals, are for the user and get no answer from here. */
  #hear(method: string, params: z.infer<typeof threadNotice> | undefined): void {
    if (!params) return
    if (method === 'thread/status/changed') {
      if (params.status?.type === 'notLoaded') this.heardAt.delete(params.threadId)
      else if (!this.heardAt.has(params.threadId)) this.heardAt.set(params.threadId, Date.now())
      this.emit('threadChanged', params.threadId)
    } else if (method === 'turn/started') {
      // Only a thread's followers hear this, and Codex makes every client follow the subagents that it spawns.
      this.call('thread/unsubscribe', { threadId: params.threadId }).catch(() => {})
    }
  }
}
