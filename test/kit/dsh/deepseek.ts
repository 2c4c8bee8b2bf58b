// A scripted model behind DeepSeek's chat API, on loopback. DSH's real adapter talks to it.
import { once } from 'node:events'
import { createServer, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import type { PatchRow } from './launch.ts'

interface ChatMessage {
  role: string
  content: string | null
}

export interface ModelCall {
  /** The latest user message that DSH did not inject. */
  task: string
  /** How many replies the model has given since that message. */
  step: number
  /** The tool results since that message. */
  results: string[]
  messages: ChatMessage[]
  /** The names of the tools on offer. */
  tools: string[]
  body: { model: string; max_tokens?: number; reasoning_effort?: string }
  /** Aborts when DSH hangs up. */
  signal: AbortSignal
}

/** A final answer, a tool call, or an HTTP error. */
export type ModelReply = string | { tool: string; args: object; text?: string } | { status: number; error: string }
export type ModelScript = (call: ModelCall) => ModelReply | Promise<ModelReply>

export interface MockModel {
  calls: ModelCall[]
  /** Points a DSH at the mock, with `env`. */
  rows: PatchRow[]
  env: Record<string, string>
  close(): void
}

const INJECTED = /^(<system-reminder>|Current runtime context|background job |Background subagent )/

/** Over ACP, a task and the note on it are one message. */
function apart(message: ChatMessage): ChatMessage[] {
  if (message.role !== 'user' || !message.content) return [message]
  return message.content.split(/\n\n(?=<system-reminder>)/).map((content) => ({ ...message, content }))
}

function respond(response: ServerResponse, reply: ModelReply, id: string): void {
  if (typeof reply === 'object' && 'status' in reply) {
    response.writeHead(reply.status).end(JSON.stringify({ error: { message: reply.error } }))
    return
  }
  const call = typeof reply === 'object' && { name: reply.tool, arguments: JSON.stringify(reply.args) }
  const delta = {
    content: typeof reply === 'string' ? reply : reply.text,
    ...(call && { tool_calls: [{ index: 0, id, type: 'function', function: call }] }),
  }
  const last = {
    choices: [{ index: 0, delta: {}, finish_reason: call ? 'tool_calls' : 'stop' }],
    usage: { prompt_tokens: 100, completion_tokens: 10 },
  }
  const chunks = [JSON.stringify({ choices: [{ index: 0, delta }] }), JSON.stringify(last), '[DONE]']
  response.writeHead(200, { 'content-type': 'text/event-stream' }).end(chunks.map((one) => `data: ${one}\n\n`).join(''))
}

export async function serveDeepSeek(script: ModelScript): Promise<MockModel> {
  const calls: ModelCall[] = []
  const server = createServer(async (request, response) => {
    type Body = ModelCall['body'] & { messages: ChatMessage[]; tools?: { function: { name: string } }[] }
    const body = (await json(request).catch(() => undefined)) as Body | undefined
    if (!body) return
    const { tools } = body
    const messages = body.messages.flatMap(apart)
    // A call with no tools asks for a conversation's title.
    if (!tools) return respond(response, 'A conversation', 'title')
    const at = messages.findLastIndex(({ role, content }) => role === 'user' && !INJECTED.test(content ?? ''))
    const since = (role: string): ChatMessage[] => messages.slice(at).filter((message) => message.role === role)
    const gone = new AbortController()
    response.once('close', () => gone.abort())
    const call: ModelCall = {
      task: messages[at]?.content ?? '',
      step: since('assistant').length,
      results: since('tool').map((message) => message.content ?? ''),
      messages,
      tools: tools.map((tool) => tool.function.name),
      body,
      signal: gone.signal,
    }
    const id = `call_${calls.push(call)}`
    respond(response, await script(call), id)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const baseURL = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  return {
    calls,
    rows: [{ id: 'llm-deepseek', disabled: false, config: { baseURL } }],
    env: { DEEPSEEK_API_KEY: 'key-of-the-mock' },
    close: () => server.close().closeAllConnections(),
  }
}
