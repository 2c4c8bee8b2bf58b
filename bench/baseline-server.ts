// The plain way to build this bridge: every step hands over the complete snapshot, and the state is one JSON file.
import { randomUUID } from 'node:crypto'
import { EventEmitter, once } from 'node:events'
import { renameSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { NodeStreamableHTTPServerTransport } from '@modelcontextprotocol/node'
import { Server } from '@modelcontextprotocol/server'

const [stateFile = '', pageBytes = ''] = process.argv.slice(2)
const events = new EventEmitter()
let request: { nonce: string; state: string; snapshot: unknown; decision?: unknown } | undefined
let unsent = Buffer.alloc(0)

function save(state: string, decision?: unknown): void {
  writeFileSync(`${stateFile}.new`, JSON.stringify(Object.assign(request ?? {}, { state, decision })), { flush: true })
  renameSync(`${stateFile}.new`, stateFile)
}

async function wait(): Promise<string> {
  if (unsent.length === 0) {
    if (request?.state !== 'queued') await once(events, 'queued')
    save('claimed')
    unsent = Buffer.from(JSON.stringify(request?.snapshot))
  }
  const page = unsent.subarray(0, Number(pageBytes))
  unsent = unsent.subarray(page.length)
  return `${JSON.stringify(unsent.length > 0 ? { status: 'more' } : { status: 'ready', nonce: request?.nonce })}\n${page}`
}

function submit(decision: unknown): string {
  save('decided', decision)
  events.emit('decided', decision)
  return '{"outcome":"accepted"}\n'
}

const http = createServer(async (incoming, response) => {
  const body = await json(incoming)
  if (incoming.url === '/ask') {
    request = { nonce: randomUUID(), state: '', snapshot: body }
    save('queued')
    events.emit('queued')
    response.end(JSON.stringify((await once(events, 'decided'))[0]))
    return
  }
  const server = new Server({ name: 'baseline', version: '1' }, { capabilities: { tools: {} } })
  server.setRequestHandler('tools/call', async ({ params }) => ({
    content: [{ type: 'text', text: params.name === 'wait' ? await wait() : submit(params.arguments) }],
  }))
  const transport = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true })
  await server.connect(transport)
  await transport.handleRequest(incoming, response, body)
})
http.listen(0, '127.0.0.1', () => process.send?.((http.address() as AddressInfo).port))
process.on('disconnect', () => process.exit())
