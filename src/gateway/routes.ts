import type { FastifyInstance, FastifyReply } from 'fastify'
import { NDJSON } from '../base/lines.ts'
import { LIMITS } from '../config/limits.ts'
import { addRoute } from '../contract/control-server.ts'
import { HEARTBEAT_MS } from '../contract/request.ts'
import type { Request } from '../queue/requests.ts'
import type { Gateway } from './gateway.ts'
import { callerLeft, readUpload } from './upload-body.ts'

/** Tells the caller why its request waits, and then how it ended. */
function streamEvents(gateway: Gateway, request: Request, reply: FastifyReply): void {
  const response = reply.hijack().raw
  let lastLine = ''
  let first: NodeJS.Immediate | undefined
  const report = (isHeartbeat: boolean): void => {
    try {
      const event = gateway.eventOf(request)
      const line = `${JSON.stringify(event)}\n`
      if (event.type !== 'waiting') {
        stop(true)
        response.end(line)
      } else if (isHeartbeat || line !== lastLine) response.write(line)
      lastLine = line
    } catch {
      // The caller attaches again, and is then told the cause.
      response.destroy()
    }
  }
  const heartbeat = setInterval(report, HEARTBEAT_MS, true)
  const detach = gateway.queue.attach(request, () => report(false))
  const stop = (served: boolean): void => {
    clearInterval(heartbeat)
    clearImmediate(first)
    detach(served)
  }
  response.on('close', () => stop(false)).writeHead(200, { 'content-type': NDJSON })
  if (response.destroyed) stop(false)
  else if (request.endedAt !== null) report(false)
  // A Brain that was polling has just been given the request, and its page goes out first.
  else first = setImmediate(report, false)
}

export function addRequestRoutes(app: FastifyInstance, gateway: Gateway): void {
  async function follow(id: string, reply: FastifyReply, find: () => Request | Promise<Request>): Promise<void> {
    const outcome = gateway.purgedOutcome(id)
    if (outcome) reply.type(NDJSON).send(`${JSON.stringify(outcome)}\n`)
    else streamEvents(gateway, await find(), reply)
  }

  function upload({ input, reply }: { input: unknown; reply: FastifyReply }): Promise<void> {
    const caller = new AbortController()
    reply.raw.once('close', () => reply.raw.writableEnded || caller.abort(callerLeft()))
    return readUpload(input, (sent, parts) => follow(sent.id, reply, () => gateway.upload(sent, parts, caller.signal)))
  }

  app.addContentTypeParser(NDJSON, (_request, body, done) => done(null, body))
  addRoute(app, 'POST /v1/requests', upload, { bodyLimit: LIMITS.snapshotBytes })
  addRoute(app, 'GET /v1/requests/:id/events', ({ id, reply }) =>
    follow(id, reply, () => gateway.queue.requests.byPrefix(id)),
  )
  addRoute(app, 'GET /v1/requests', ({ input }) => gateway.list(input))
  addRoute(app, 'GET /v1/requests/:id', ({ id }) => gateway.detail(id))
  addRoute(app, 'GET /v1/requests/:id/snapshot', ({ id }) => gateway.snapshot(id))
  addRoute(app, 'POST /v1/requests/:id/cancel', ({ id }) => gateway.cancel(id))
  addRoute(app, 'POST /v1/requests/:id/turn-end', ({ id }) => gateway.noteTurnEnd(id))
  addRoute(app, 'POST /v1/requests/unsent', ({ input }) => gateway.noteUnsent(input))
  addRoute(app, 'POST /v1/requests/purge', () => gateway.purge())
}
