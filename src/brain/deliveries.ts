import { LRUCache } from 'lru-cache'
import { digest, randomCode } from '../base/codes.ts'
import { LIMITS } from '../config/limits.ts'
import type { Route } from '../config/routes.ts'
import type { Gateway } from '../gateway/gateway.ts'
import type { Claim } from '../queue/claims.ts'
import type { Request } from '../queue/requests.ts'
import type { Brain } from './brains.ts'
import { cursorAt } from './cursor.ts'
import { type Delta, deltaOf } from './delta.ts'
import { layOut, type Page, renderPage } from './pages.ts'
import { closing, type Part, partsOf, sessionName } from './parts.ts'
import { compose, type Preface, type Reply } from './reply.ts'
import { baseOf } from './state/held.ts'
import { type Delivery, forget, type PlanInputs } from './state/reading.ts'
import { noteRequest } from './state/turn.ts'

interface Plan extends PlanInputs {
  delta: Delta
  parts: Part[]
  pages: Page[]
  tokens: number
  fingerprint: string
}

/** DSH compacts at this share of the context window. */
const COMPACTION_SHARE = 0.8

/** Decides what a Brain is sent for its claim, and sends it page by page. */
export class Deliveries {
  readonly #gateway: Gateway
  /** By seed. Only a cache: a plan can be made again from its delivery. */
  readonly #plans = new LRUCache<string, Plan>({
    max: 200,
    maxSize: 500_000,
    sizeCalculation: (plan) => plan.parts.length,
  })

  constructor(gateway: Gateway) {
    this.#gateway = gateway
  }

  /** The first page that the Brain has not acknowledged, or else a reminder of its nonce. */
  next(brain: Brain, route: Route, claim: Claim, preface: Preface): Reply {
    const request = this.#gateway.queue.requests.bySeq(claim.request)
    const [delivery, plan] = this.#resume(brain, request) ?? this.#begin(brain, route, request, claim)
    const index = delivery.acknowledged
    const page = plan.pages[index]
    if (!page) {
      const header = { status: 'ready', cursor: cursorAt(brain), nonce: claim.nonce } as const
      return compose(preface, header, `You have all of the request for session ${plan.name}. It awaits one decision.`)
    }
    const news = index >= delivery.sent
    delivery.sent = Math.max(delivery.sent, index + 1)
    brain.reading.position = delivery.first + index
    brain.held.spent += page.tokens

    const { parts } = plan
    const { mark, text, images } = renderPage(this.#gateway.snapshots, {
      parts,
      page,
      seed: delivery.seed,
      closing: closing(request, plan.name),
    })
    const cursor = cursorAt(brain)
    const status =
      index + 1 < delivery.pages
        ? ({ status: 'more', cursor } as const)
        : ({ status: 'ready', cursor, nonce: claim.nonce } as const)
    const position = delivery.pages > 1 ? { page: `${index + 1}/${delivery.pages}` } : {}
    const reply = { ...compose(preface, { ...status, ...position, mark }, text), images }
    this.#gateway.queue.sent(claim, { index, count: delivery.pages, bytes: Buffer.byteLength(reply.text), news })
    return reply
  }

  #resume(brain: Brain, request: Request): [Delivery, Plan] | undefined {
    const { delivery } = brain.reading
    if (!delivery) return undefined
    const plan = this.#plans.get(delivery.seed) ?? this.#plan(request, delivery)
    if (plan.fingerprint !== delivery.fingerprint) return void forget(brain)
    if (plan.pages.length > 1) this.#plans.set(delivery.seed, plan)
    return [delivery, plan]
  }

  #begin(brain: Brain, route: Route, request: Request, { nonce }: Claim): [Delivery, Plan] {
    const { held, reading } = brain
    const plan = this.#withinBudget(brain, route, request)
    const { name, from, send, pageBytes, fingerprint, delta } = plan
    const { seq, session, system, catalog, head } = request
    const oneOff = request.purpose === 'one-off'
    const since = delta.full || !from ? held.spent : from.since
    const pages = plan.pages.length
    reading.delivery = {
      ...{ nonce, session, oneOff, name, from, send, pageBytes, fingerprint, pages },
      ...{
        first: reading.position + 1,
        sent: 0,
        acknowledged: 0,
        since: held.spent,
        seed: randomCode(16, this.#gateway.random),
      },
      result: oneOff
        ? null
        : {
            session,
            request: seq,
            system,
            catalog,
            head,
            numbers: delta.numbers,
            next: delta.next,
            since,
            decision: [],
          },
    }
    // A number that a one-off request has used is not used again for another entry.
    const base = baseOf(held, session)
    if (oneOff && base && !delta.full) base.next = delta.next
    noteRequest(brain.turn, session, pages)
    if (pages > 1) this.#plans.set(reading.delivery.seed, plan)
    return [reading.delivery, plan]
  }

  /** Relies on nothing that the chat may have lost: what was sent more than `chatBudget` tokens ago is sent again. */
  #withinBudget({ id, held }: Brain, route: Route, request: Request): Plan {
    const name = sessionName(id, request.session)
    // A request that one Brain has already failed to answer is a doubt in itself.
    const trusted = route.delivery === 'delta' && request.attempts === 1
    const pageBytes = request.probe.pageBytes ?? route.pageBytes
    const needed = [request.system, request.catalog]
    let from = (trusted && baseOf(held, request.session)) || null
    let shared = held.shared.filter(([hash]) => trusted && needed.includes(hash))
    for (;;) {
      const send = needed.filter((hash) => !shared.some(([heldHash]) => heldHash === hash))
      const plan = this.#plan(request, { name, from: structuredClone(from), send, pageBytes })
      // Just after a compaction a full send is cheapest, so a base is kept only if it will last until the next.
      const compacted = request.purpose === 'step' && plan.delta.withdrawn.length > 0
      const ahead = compacted ? Math.max(0, route.contextWindow * COMPACTION_SHARE - request.tokens) : 0
      const oldest = held.spent + plan.tokens + ahead - route.chatBudget
      if (from && !plan.delta.full && from.since < oldest) from = null
      else if (shared.some(([, since]) => since < oldest)) shared = shared.filter(([, since]) => since >= oldest)
      else return plan
    }
  }

  #plan(request: Request, { name, from, send, pageBytes }: PlanInputs): Plan {
    const { snapshots } = this.#gateway
    const inputs = { name, from, send, pageBytes }
    const delta = deltaOf(snapshots, from, request.head)
    const parts = partsOf(snapshots, request, inputs, delta)
    // A probe looks for the size at which replies are cut, so only its bytes bound it.
    const pages = layOut(parts, pageBytes, request.probe.pageBytes ? Number.POSITIVE_INFINITY : LIMITS.pageTokens)
    const tokens = pages.reduce((sum, page) => sum + page.tokens, 0)
    return { ...inputs, delta, parts, pages, tokens, fingerprint: digest(JSON.stringify([pages, delta.numbers])) }
  }
}
