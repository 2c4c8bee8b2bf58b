import { join } from 'node:path'
import type { FastifyInstance, FastifyRequest } from 'fastify'
import { z } from 'zod'
import type { Clock } from '../base/clock.ts'
import { FusionError } from '../base/errors.ts'
import { streamState } from '../base/live-state.ts'
import { OneTimeCodes } from '../base/one-time-codes.ts'
import type { Subscribe } from '../base/pacer.ts'
import { PACKAGE_ROOT } from '../base/package-info.ts'
import { bearerToken } from '../base/secrets.ts'
import type { Pass, PassStore } from '../contract/dashboard.ts'
import { type AutowakeView, MAX_CHATS, PAGE_STATES, type Pairing } from '../contract/wake.ts'
import type { Waker } from './waker.ts'

const CODE_MS = 600_000
/** Chrome stops a service worker after 30 s without activity. */
const BEAT_MS = 15_000

const chatId = z.string().regex(/^[\w-]{1,100}$/)
const reportSchema = z.object({
  chats: z
    .array(
      z.object({
        id: chatId,
        route: z.string().min(1).max(201),
        page: z.enum(PAGE_STATES),
        turn: z.object({ from: z.number(), to: z.number().nullable() }).nullable(),
      }),
    )
    .max(MAX_CHATS),
})

export interface WakeParts {
  waker: Waker
  passes: PassStore
  clock: Clock
  onError(error: unknown): void
}

/** What the user can do about auto-wake, from the CLI or the dashboard. */
export interface Autowake {
  view(): AutowakeView
  newPairing(request: FastifyRequest): Pairing
  unpair(browser: string): void
  resume(chat: string): void
  onChange: Subscribe
}

/** `/wake/*` is for the extension, and `/v1/wake*` for the CLI. */
export function addWakeRoutes(app: FastifyInstance, { waker, passes, clock, onError }: WakeParts): Autowake {
  const codes = new OneTimeCodes(clock, CODE_MS)
  const passOf = (request: FastifyRequest): Pass | undefined =>
    passes.find('extension', bearerToken(request.headers.authorization))
  const browserOf = (request: FastifyRequest): string => {
    const pass = passOf(request)
    if (!pass) throw new FusionError('unauthorized', 'This call needs the token of a paired extension.')
    return pass.id
  }
  const admitsOrigin = (origin: string): boolean => /^chrome-extension:\/\/[a-p]{32}$/.test(origin)
  const paired = { config: { admitsOrigin, admits: (request: FastifyRequest) => passOf(request) !== undefined } }

  const autowake: Autowake = {
    view: () => ({
      browsers: passes
        .list('extension')
        .map(({ id, createdAt }) => ({ id, pairedAt: createdAt, connected: waker.isConnected(id) })),
      chats: waker.state.chats,
    }),
    newPairing: ({ socket }) => ({
      code: `${socket.localPort}-${codes.issue()}`,
      folder: join(PACKAGE_ROOT, 'dist', 'browser-autowake'),
    }),
    unpair(browser) {
      passes.remove(browser)
      waker.refresh()
    },
    resume: (chat) => waker.resume(chat),
    onChange: waker.onChange,
  }

  app.post('/wake/pair', { config: { admitsOrigin, admits: () => true }, bodyLimit: 1024 }, (request) => {
    if (!codes.redeem(z.object({ code: z.string() }).parse(request.body).code)) {
      const fix = 'Get a new one from the dashboard or from `dsh-fusion browser --pair`.'
      throw new FusionError('unauthorized', `That pairing code is wrong, used or over 10 minutes old. ${fix}`)
    }
    const former = passOf(request)
    if (former) autowake.unpair(former.id)
    return { token: passes.issue('extension') }
  })
  app.get('/wake/live', { ...paired, exposeHeadRoute: false }, (request, reply) => {
    const browser = browserOf(request)
    if (!reply.raw.destroyed) reply.raw.once('close', waker.connect(browser))
    const read = (): object | undefined => passOf(request) && waker.state
    streamState(reply, { clock, read, sources: [waker.onChange], pauseMs: 0, beatMs: BEAT_MS, onError })
  })
  app.post('/wake/report', paired, (request) => {
    waker.report(browserOf(request), reportSchema.parse(request.body).chats)
    return {}
  })
  app.post('/wake/resume', paired, (request) => {
    waker.resume(z.object({ chat: chatId }).parse(request.body).chat)
    return {}
  })
  app.post('/wake/unpair', paired, (request) => {
    autowake.unpair(browserOf(request))
    return {}
  })

  app.get('/v1/wake', () => autowake.view())
  app.post('/v1/wake/code', (request) => autowake.newPairing(request))
  app.post('/v1/wake/unpair', () => {
    const { browsers } = autowake.view()
    for (const { id } of browsers) autowake.unpair(id)
    return { unpaired: browsers.length }
  })
  return autowake
}
