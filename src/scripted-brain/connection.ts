import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import type { FetchLike } from '@modelcontextprotocol/sdk/shared/transport.js'
import type { CallToolResult, JSONRPCMessage } from '@modelcontextprotocol/sdk/types.js'
import { fetch as ownFetch } from '../base/fetch.ts'

export interface ConnectionOptions {
  /** The whole address of `/brain-mcp`. */
  url: string
  token: string
  /** Sent as ChatGPT's hint of which chat calls. */
  chat?: string | undefined
  /** Calls as ChatGPT is reported to: with no `initialize`, and always as id 0. */
  bare?: boolean | undefined
  fetch?: FetchLike | undefined
}

export interface RawReply {
  text: string
  images: { mimeType: string; data: string }[]
}

export type Connection = (name: string, input: object, signal?: AbortSignal) => Promise<RawReply>

export function connect({ url, token, chat, bare, fetch: send = ownFetch }: ConnectionOptions): Connection {
  const newTransport = (fetch: FetchLike): StreamableHTTPClientTransport =>
    new StreamableHTTPClientTransport(new URL(url), {
      fetch,
      requestInit: { headers: { authorization: `Bearer ${token}` } },
    })

  async function callBare(params: object, signal?: AbortSignal): Promise<unknown> {
    const transport = newTransport((target, init) => send(target, { ...init, signal: signal ?? null }))
    const answer = new Promise<JSONRPCMessage>((resolve) => {
      transport.onmessage = resolve
    })
    await transport.send({ jsonrpc: '2.0', id: 0, method: 'tools/call', params: { ...params } })
    const message = await answer
    if (!('result' in message)) throw new Error(JSON.stringify(message))
    return message.result
  }

  let client: Client | undefined
  async function callInSession(params: { name: string }, signal?: AbortSignal): Promise<unknown> {
    const current = client ?? new Client({ name: 'scripted-brain', version: '1' })
    if (!client) await current.connect(newTransport(send))
    client = current
    // Closing the transport ends the poll, where the SDK's own cancellation would leave it open.
    const close = (): void => {
      client = undefined
      void current.close()
    }
    signal?.addEventListener('abort', close)
    try {
      signal?.throwIfAborted()
      return await current.callTool(params, undefined, { timeout: 3_600_000 })
    } finally {
      signal?.removeEventListener('abort', close)
    }
  }

  return async (name, input, signal) => {
    const params = { name, arguments: input, ...(chat && { _meta: { 'openai/session': chat } }) }
    const { content } = (await (bare ? callBare : callInSession)(params, signal)) as CallToolResult
    return {
      text: content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join(''),
      images: content.flatMap((block) =>
        block.type === 'image' ? [{ mimeType: block.mimeType, data: block.data }] : [],
      ),
    }
  }
}
