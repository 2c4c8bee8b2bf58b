import { readFile } from 'node:fs/promises'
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
import type { Brains } from '../brain/brains.ts'
import type { GrantView } from '../contract/access.ts'
import type { AgentView, RunResult } from '../contract/agents.ts'
import {
  type DashboardState,
  type Pass,
  type PassStore,
  type ViewQuery,
  viewQuerySchema,
} from '../contract/dashboard.ts'
import { wakeMessage } from '../contract/prompts.ts'
import type { Status } from '../contract/status.ts'
import type { Gateway } from '../gateway/gateway.ts'
import type { Autowake } from '../wake/routes.ts'

const LINK_MS = 300_000
const CHART_STEPS = 60

const FILES = {
  '': ['index.html', 'text/html'],
  'main.js': ['main.js', 'text/javascript'],
  'main.css': ['main.css', 'text/css'],
  'icon.svg': ['icon.svg', 'image/svg+xml'],
} as const

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
}

export interface DashboardParts {
  gateway: Gateway
  brains: Brains
  agents: {
    list(limit: number): AgentView[]
    result(id: string): RunResult | undefined
    interrupt(id: string): unknown
    onChange: Subscribe
  }
  access: { grants(): GrantView[]; revoke(id: string): unknown; onChange: Subscribe }
  autowake: Autowake
  passes: PassStore
  clock: Clock
  status(): Status
  startMessage(route: string): string
  onError(error: unknown): void
}

function stateOf(parts: DashboardParts, { requests, agents, state }: ViewQuery): DashboardState {
  const decided = parts.gateway.list({ limit: CHART_STEPS, state: 'decided' }).toReversed()
  return {
    status: parts.status(),
    // One more than is shown, which tells the page that there are more.
    requests: parts.gateway.list({ limit: requests + 1, state }),
    latest: parts.gateway.list({ limit: 1 })[0] ?? null,
    steps: decided.map(({ id, createdAt, endedAt }) => ({ id, at: createdAt, ms: (endedAt ?? createdAt) - createdAt })),
    agents: parts.agents.list(agents + 1),
    grants: parts.access.grants(),
    autowake: parts.autowake.view(),
  }
}

/**
 * The page and its API, under `/dashboard/`. A browser sends a cookie of 127.0.0.1 to every port there, so the page
 * keeps a bearer token in its own origin's storage instead. Only the page's four files, which hold no data, are open.
 */
export function addDashboardRoutes(control: FastifyInstance, parts: DashboardParts): void {
  const { gateway, agents, access, autowake, passes, clock, onError } = parts
  const links = new OneTimeCodes(clock, LINK_MS)
  const passOf = (request: FastifyRequest): Pass | undefined =>
    passes.find('dashboard', bearerToken(request.headers.authorization))
  const open = { config: { admits: () => true }, bodyLimit: 1024 }
  const signedIn = { config: { admits: (request: FastifyRequest) => passOf(request) !== undefined } }

  control.post('/v1/dashboard/link', ({ socket }) => ({
    // A fragment reaches no server log and no Referer.
    url: `http://127.0.0.1:${socket.localPort}/dashboard/#code=${links.issue()}`,
  }))
  const typedIn = { config: { admits: ({ headers }: FastifyRequest) => headers['sec-fetch-mode'] === 'navigate' } }
  for (const path of ['/', '/dashboard']) control.get(path, typedIn, (_request, reply) => reply.redirect('/dashboard/'))

  control.register(async (app) => {
    app.addHook('onRequest', async (_request, reply) => void reply.headers(HEADERS))
    for (const [path, [file, type]] of Object.entries(FILES)) {
      app.get(`/dashboard/${path}`, open, async (_request, reply) =>
        reply
          .type(`${type}; charset=utf-8`)
          .send(await readFile(join(PACKAGE_ROOT, 'dist', 'dashboard', 'page', file))),
      )
    }

    app.post('/dashboard/api/sign-in', open, (request) => {
      if (!links.redeem(z.object({ code: z.string() }).parse(request.body).code)) {
        throw new FusionError('unauthorized', 'That link has been used, or is over 5 minutes old.')
      }
      // Other tabs of this browser hold the same token, and stay signed in.
      return { token: passOf(request) ? bearerToken(request.headers.authorization) : passes.issue('dashboard') }
    })
    app.get('/dashboard/api/live', { ...signedIn, exposeHeadRoute: false }, (request, reply) => {
      const query = viewQuerySchema.parse(request.query)
      const read = (): object | undefined => passOf(request) && stateOf(parts, query)
      const sources: Subscribe[] = [
        (listener) => gateway.onChange(listener),
        agents.onChange,
        access.onChange,
        autowake.onChange,
      ]
      streamState(reply, { clock, read, sources, pauseMs: 200, beatMs: 2000, onError })
    })

    type Handler = (id: string, request: FastifyRequest) => unknown
    const add = (method: 'GET' | 'POST', path: string, handler: Handler): void => {
      app.route<{ Params: { id?: string } }>({
        ...signedIn,
        method,
        url: `/dashboard/api/${path}`,
        handler: async (request) => (await handler(request.params.id ?? '', request)) ?? {},
      })
    }
    add('POST', 'sign-out', (_id, request) => passes.remove(passOf(request)?.id ?? ''))
    add('GET', 'message', (_id, { query }) => {
      const { route } = z.object({ route: z.string().optional() }).parse(query)
      return { text: route === undefined ? wakeMessage() : parts.startMessage(route) }
    })
    add('GET', 'requests/:id', (id) => gateway.detail(id))
    add('GET', 'requests/:id/snapshot', (id) => gateway.snapshot(id))
    add('POST', 'requests/:id/cancel', (id) => gateway.cancel(id))
    add('POST', 'brains/:id/retire', (id) => parts.brains.retire(id))
    add('POST', 'grants/:id/revoke', (id) => access.revoke(id))
    add('GET', 'agents/:id/result', (id) => ({ result: agents.result(id) ?? null }))
    add('POST', 'agents/:id/interrupt', (id) => agents.interrupt(id))
    add('POST', 'pairing', (_id, request) => autowake.newPairing(request))
    add('POST', 'browsers/:id/unpair', (id) => autowake.unpair(id))
    add('POST', 'chats/:id/resume', (id) => autowake.resume(id))
  })
}
