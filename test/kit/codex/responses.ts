// Stands in for Codex's model: a Responses API on loopback that plays a script.
import { EventEmitter, once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'

/** A final message, or a call of one of the dsh tools or of Codex's own. */
export type Answer = string | { tool: string; args?: object; builtIn?: true }
export type Step = Answer | (() => Answer | Promise<Answer>)

export interface InputItem {
  type: string
  name?: string
  output?: string | { text?: string }[]
}

export interface ModelRequest {
  /** By `performance.now()`. */
  at: number
  input: InputItem[]
}

export interface MockResponses extends EventEmitter<{ request: [ModelRequest] }> {
  url: string
  /** Without the requests for a thread's title. */
  requests: ModelRequest[]
  /** Each request takes the next step. With none left, it gets a final message. */
  steps: Step[]
  close(): void
}

function outputItem(answer: Answer, id: number): object {
  if (typeof answer === 'string') {
    return { type: 'message', role: 'assistant', id: `msg_${id}`, content: [{ type: 'output_text', text: answer }] }
  }
  const call = {
    namespace: answer.builtIn ? undefined : 'mcp__dsh',
    name: answer.tool,
    arguments: JSON.stringify(answer.args ?? {}),
  }
  return { type: 'function_call', call_id: `call_${id}`, ...call }
}

export async function mockResponses(): Promise<MockResponses> {
  let lastId = 0
  const server = createServer(async (request, reply) => {
    const at = performance.now()
    const body = (await json(request).catch(() => undefined)) as { input?: InputItem[]; text?: { format?: object } }
    if (!body?.input) return void reply.writeHead(404).end()
    let step: Step = '{"title":"Delegation"}'
    if (!body.text?.format) {
      const seen = { at, input: body.input }
      step = mock.steps.shift() ?? 'Done.'
      mock.requests.push(seen)
      mock.emit('request', seen)
    }
    const item = outputItem(typeof step === 'function' ? await step() : step, ++lastId)
    const response = { id: `resp_${lastId}` }
    const events = [
      { type: 'response.created', response },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response },
    ]
    reply.writeHead(200, { 'content-type': 'text/event-stream' })
    reply.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''))
  })
  // It is Codex's HTTPS proxy too, and lets nothing through: the TUI fetches announcements whatever its settings.
  server.on('connect', (_request, socket) => socket.destroy())
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const mock: MockResponses = Object.assign(new EventEmitter<{ request: [ModelRequest] }>(), {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests: [],
    steps: [],
    close: () => server.close().closeAllConnections(),
  })
  return mock
}
