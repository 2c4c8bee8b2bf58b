import { randomUUID } from 'node:crypto'
import { fileURLToPath } from 'node:url'
import { attempt } from '../../../base/attempt.ts'

const ANSWER_MS = 10_000

/** The folders that a stdio client works in: its MCP roots, and the one where it started us. */
export class ClientRoots {
  /** Set once the client has said that it has roots. */
  offered = false
  readonly #asked = new Map<unknown, (result: unknown) => void>()

  /** Asks each time, since a client need not announce a change. */
  async list(): Promise<string[]> {
    const { roots } = Object(this.offered && (await this.#ask()))
    const paths = (Array.isArray(roots) ? roots : []).flatMap((root) => attempt(() => fileURLToPath(root.uri)) ?? [])
    return [...paths, process.cwd()]
  }

  /** Takes the client's reply to a request of ours. False for any other message. */
  hear({ id, method, result }: { id?: unknown; method?: string; result?: unknown }): boolean {
    if (method !== undefined || !String(id).startsWith('roots-')) return false
    this.#asked.get(id)?.(result)
    return true
  }

  async #ask(): Promise<unknown> {
    const id = `roots-${randomUUID()}`
    const { promise, resolve } = Promise.withResolvers()
    const timer = setTimeout(resolve, ANSWER_MS)
    this.#asked.set(id, resolve)
    console.log(JSON.stringify({ jsonrpc: '2.0', id, method: 'roots/list' }))
    const result = await promise
    clearTimeout(timer)
    this.#asked.delete(id)
    return result
  }
}
