import { randomBytes } from 'node:crypto'
import type { onRequestAsyncHookHandler } from 'fastify'
import { Brains } from '../../brain/brains.ts'
import { createEndpoint } from '../../brain/endpoint.ts'
import { describeEntry } from '../../brain/parts.ts'
import { viewBrain } from '../../brain/view.ts'
import { LIMITS } from '../../config/limits.ts'
import type { Gateway } from '../../contract/gateway.ts'
import { prepareBlocks } from '../../gateway/blocks.ts'
import { createGateway } from '../../gateway/gateway.ts'
import type { PrepareBlocks } from '../../gateway/intake.ts'
import { addRequestRoutes } from '../../gateway/routes.ts'
import { TokenCounter } from '../../gateway/token-counter.ts'
import { Reserve } from '../../journal/reserve.ts'
import { Callers } from '../../queue/callers.ts'
import { Queue } from '../../queue/queue.ts'
import { Watchdog } from '../../queue/watchdog.ts'
import type { Daemon } from '../daemon.ts'

export type { Gateway }

/** The first job: requests from DSH on the control listener, and Brains on the public one. */
export function wireGateway(daemon: Daemon, guard: onRequestAsyncHookHandler): Gateway {
  const { journal, clock, settings, log } = daemon
  const onError = (error: unknown): void => log.error({ err: error }, 'the queue could not do its work')
  const secrets = (): string[] => daemon.secrets.flatMap((list) => list())
  const queue = new Queue({ journal, clock, settings, secrets, random: randomBytes })
  const callers = new Callers(queue)
  const watchdog = new Watchdog(queue, callers, onError)
  const counter = new TokenCounter()
  const gateway = createGateway(queue, callers, { viewBrain, describeEntry })
  const prepare: PrepareBlocks = (blocks, options) => prepareBlocks(blocks, { ...options, count: counter.count })
  addRequestRoutes(daemon.controlApp, { queue, callers, gateway, prepare })

  const endpoint = createEndpoint(new Brains(queue), onError)
  daemon.publicApp.route({
    method: ['GET', 'POST', 'DELETE'],
    url: '/brain-mcp',
    onRequest: guard,
    bodyLimit: 4 * LIMITS.decisionBytes,
    handler: (request, reply) => endpoint(request.raw, reply.hijack().raw, request.body),
  })

  queue.on('request', (seq, { type, brain, detail }) => {
    const level = ['queued', 'claimed', 'page'].includes(type) ? 'debug' : 'info'
    log[level]({ request: seq, brain, detail }, `request ${type}`)
  })
  const reserve = new Reserve(journal.path)
  queue.retention.on('full', () => reserve.release())
  queue.retention.on('swept', () => reserve.keep())
  // Later than the start's own writes, which need the space more.
  daemon.onListening.push(() => void setImmediate(() => reserve.keep()))
  settings.on('change', () => watchdog.routesChanged())
  daemon.reporters.push(() => ({ ...gateway.overview(), problems: queue.fault ? [queue.fault] : [] }))
  daemon.onClose.push(() => {
    watchdog.stop()
    queue.retention.stop()
    return counter.close()
  })
  return gateway
}
