import type { IncomingMessage, ServerResponse } from 'node:http'
import { toNodeHandler } from '@modelcontextprotocol/node'
import {
  type CallToolResult,
  createMcpHandler,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type Tool,
} from '@modelcontextprotocol/server'
import { digest } from '../base/codes.ts'
import { answerInJson } from '../base/mcp-json.ts'
import { VERSION } from '../base/package-info.ts'
import { LIMITS } from '../config/limits.ts'
import { messageAsMeant } from '../contract/lenient.ts'
import { withinNesting } from '../contract/nesting.ts'
import type { Calls } from './calls.ts'
import { callTool, FAIL, INSTRUCTIONS, SUBMIT, TOOLS, WAIT } from './tools.ts'

export type Endpoint = (request: IncomingMessage, response: ServerResponse, body: unknown) => Promise<void>

/** `/brain-mcp`: stateless Streamable HTTP. It always answers in plain JSON, since some tunnels carry no event streams. */
export function createEndpoint(calls: Calls, onError: (error: unknown) => void): Endpoint {
  function createServer(signal: AbortSignal): Server {
    const server = new Server(
      { name: 'dsh-fusion', version: VERSION },
      { capabilities: { tools: {} }, instructions: INSTRUCTIONS },
    )
    server.setRequestHandler('tools/list', () => ({ tools: TOOLS as Tool[] }))
    server.setRequestHandler('tools/call', async ({ params }): Promise<CallToolResult> => {
      const { name, arguments: input = {}, _meta } = params
      if (![WAIT, SUBMIT, FAIL].includes(name)) {
        throw new ProtocolError(
          ProtocolErrorCode.InvalidParams,
          `Unknown tool. An action from a catalog is proposed through ${SUBMIT}.`,
        )
      }
      const hint = _meta?.['openai/session']
      const chat = typeof hint === 'string' && hint ? digest(hint) : null
      const { text, images = [] } = await callTool(calls, { name, input, chat, signal }, onError)
      return { content: [{ type: 'text', text }, ...images.map((image) => ({ type: 'image' as const, ...image }))] }
    })
    return server
  }

  const modern = createMcpHandler(({ requestInfo }) => createServer((requestInfo as Request).signal), {
    legacy: 'reject',
  })

  const fetch = answerInJson(modern, ({ signal }) => createServer(signal))
  const handle = toNodeHandler({ fetch }, { onerror: onError })

  return async (request, response, body) => {
    // The SDK walks a message by recursion. The allowance is for what surrounds an action's arguments.
    if (withinNesting(body, 2 * LIMITS.nesting)) return handle(request, response, messageAsMeant(body))
    const error = { code: ProtocolErrorCode.InvalidRequest, message: `Arguments may nest ${LIMITS.nesting} levels.` }
    response
      .writeHead(400, { 'content-type': 'application/json' })
      .end(JSON.stringify({ jsonrpc: '2.0', id: null, error }))
  }
}
