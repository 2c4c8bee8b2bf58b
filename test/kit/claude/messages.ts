// Stands in for Claude Code's model: a Messages API on loopback that plays a script.
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import type { Answer, Step } from '../codex/responses.ts'

export interface MessagesRequest {
  tools?: { name: string }[]
  messages: { role: string; content: unknown }[]
}

export interface MockMessages {
  url: string
  /** Without those that offer no tools, such as for a title. */
  requests: MessagesRequest[]
  /** Each request takes the next step. With none left, it gets a final message. */
  steps: Step[]
  close(): void
}

function eventsOf(answer: Answer, id: number): ({ type: string } & Record<string, unknown>)[] {
  const usage = { input_tokens: 1, output_tokens: 1 }
  const [content_block, delta, stop_reason] =
    typeof answer === 'string'
      ? [{ type: 'text', text: '' }, { type: 'text_delta', text: answer }, 'end_turn']
      : [
          { type: 'tool_use', id: `toolu_${id}`, name: `mcp__dsh__${answer.tool}`, input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify(answer.args ?? {}) },
          'tool_use',
        ]
  const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model: 'mock', content: [], usage }
  return [
    { type: 'message_start', message },
    { type: 'content_block_start', index: 0, content_block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason }, usage },
    { type: 'message_stop' },
  ]
}

export async function mockMessages(): Promise<MockMessages> {
  let lastId = 0
  const server = createServer(async (request, reply) => {
    const body = (await json(request).catch(() => undefined)) as (MessagesRequest & { stream?: boolean }) | undefined
    if (!body?.stream) return void reply.writeHead(404).end()
    if (body.tools?.length) mock.requests.push(body)
    const step = (body.tools?.length && mock.steps.shift()) || 'Done.'
    const events = eventsOf(typeof step === 'function' ? await step() : step, ++lastId)
    reply.writeHead(200, { 'content-type': 'text/event-stream' })
    reply.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''))
  })
  // It is the HTTPS proxy too, and lets nothing through.
  server.on('connect', (_request, socket) => socket.destroy())
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const mock: MockMessages = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests: [],
    steps: [],
    close: () => server.close().closeAllConnections(),
  }
  return mock
}
