import type { FastifyInstance, FastifyReply } from 'fastify'
import { z } from 'zod'
import { NDJSON } from '../base/lines.ts'
import { LIMITS } from '../config/limits.ts'
import type { Gateway } from '../contract/gateway.ts'
import { HEARTBEAT_MS, type RequestEvent } from '../contract/request.ts'
import type { Callers } from '../queue/callers.ts'
import type { Queue } from '../queue/queue.ts'
import type { Request } from '../queue/requests.ts'
import { waitingOf } from '../queue/waiting.ts'
import { type PrepareBlocks, takeUpload } from './intake.ts'
import { callerLeft, readUpload } from './upload-body.ts'

const filterSchema = z.object({
  limit: z.coerce.number().int().min(1).max(10_000).optional(),
  route: z.string().optional(),
  state: z.enum(['queued', 'claimed', 'decided', 'failed', 'cancelled']).optional(),
})

type ById = { Params: { id: string } }

interface Parts {
  queue: Queue
  callers: Callers
  gateway: Gateway
  prepare: PrepareBlocks
}

/** Tells the caller why its request waits, and then how it ended. */
function streamEvents({ queue, callers }: Parts, request: Request, reply: FastifyReply): void {
  const response = reply.hijack().raw
  let lastLine = ''
  const report = (isHeartbeat: boolean): void => {
    try {
      const current = queue.requests.bySeq(request.seq)
      const event: RequestEvent = queue.outcomes.forCaller(current) ?? { type: 'waiting', ...waitingOf(queue, current) }
      const line = `${JSON.stringify(event)}\n`
      if (current.outcome) {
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
  const detach = callers.attach(request, () => report(false))
  const stop = (served: boolean): void => {
    clearInterval(heartbeat)
    detach(served)
  }
  response.on('close', () => stop(false)).writeHead(200, { 'content-type': NDJSON })
  if (response.destroyed) stop(false)
  else report(false)
}

/** Answers a caller whose request was purged while it was away. False for any other. */
function sendHeldOutcome({ callers }: Parts, id: string, reply: FastifyReply): boolean {
  const outcome = callers.heldOutcome(id)
  if (outcome) reply.type(NDJSON).send(`${JSON.stringify(outcome)}\n`)
  return outcome !== undefined
}

export function addRequestRoutes(app: FastifyInstance, parts: Parts): void {
  const { queue, gateway, prepare } = parts
  app.addContentTypeParser(NDJSON, (_request, body, done) => done(null, body))
  app.post('/v1/requests', { bodyLimit: LIMITS.snapshotBytes }, async ({ body }, reply) => {
    // A cancel that overtakes its upload finds no request, and a Brain would spend minutes on one that nobody awaits.
    const prepareUnlessGone: PrepareBlocks = async (blocks, options) => {
      const prepared = await prepare(blocks, options)
      if (reply.raw.destroyed) throw callerLeft()
      return prepared
    }
    await readUpload(body, async (upload, blockParts) => {
      if (sendHeldOutcome(parts, upload.id, reply)) return
      streamEvents(parts, await takeUpload(queue, upload, prepareUnlessGone, blockParts), reply)
    })
    return reply
  })
  app.get<ById>('/v1/requests/:id/events', ({ params }, reply) => {
    if (!sendHeldOutcome(parts, params.id, reply)) streamEvents(parts, queue.requests.byPrefix(params.id), reply)
  })
  app.get('/v1/overview', () => gateway.overview())
  app.get('/v1/requests', ({ query }) => gateway.list(filterSchema.parse(query)))
  app.get<ById>('/v1/requests/:id', ({ params }) => gateway.detail(params.id))
  app.get<ById>('/v1/requests/:id/snapshot', ({ params }) => gateway.snapshot(params.id))
  app.post<ById>('/v1/requests/:id/cancel', ({ params }) => gateway.cancel(params.id))
  app.post('/v1/requests/purge', () => gateway.purge())
  app.post<ById>('/v1/brains/:id/retire', ({ params }) => {
    gateway.retire(params.id)
    return {}
  })
}
