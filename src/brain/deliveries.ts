import { LRUCache } from 'lru-cache'
import { digest, randomCode } from '../base/codes.ts'
import type { Route } from '../config/core.ts'
import { LIMITS } from '../config/limits.ts'
import type { Claim } from '../queue/claims.ts'
import type { Queue } from '../queue/queue.ts'
import type { Request } from '../queue/requests.ts'
import { cursorAt } from './cursor.ts'
import { type Delta, deltaOf } from './delta.ts'
import { type Brain, baseOf, type Delivery, forget, type Memory, type PlanInputs } from './memory.ts'
import { layOut, type Page, renderPage } from './pages.ts'
import { closing, type Part, partsOf, sessionName } from './parts.ts'
import { compose, type Preface, type Reply } from './reply.ts'

interface Plan extends PlanInputs {
  delta: Delta
  parts: Part[]
  pages: Page[]
  tokens: number
  fingerprint: string
}

/** A chat keeps to one session for this many decisions, and for more where the switch to it took many pages. */
const RUN = { least: 4, most: 16 }
/** DSH compacts at this share of the context window. */
const COMPACTION_SHARE = 0.8

/** Decides what a conversation is sent for its claim, and sends it page by page. */
export class Deliveries {
  readonly #queue: Queue
  /** By seed. Only a cache: a plan can be made again from its delivery. */
  readonly #plans = new LRUCache<string, Plan>({
    max: 200,
    maxSize: 500_000,
    sizeCalculation: (plan) => plan.parts.length,
  })

  constructor(queue: Queue) {
    this.#queue = queue
  }

  /** The first page that the Brain has not acknowledged, or else a reminder of its nonce. */
  next(brain: Brain, route: Route, claim: Claim, preface: Preface): Reply {
    const request = this.#queue.requests.bySeq(claim.request)
    const [delivery, plan] = this.#resume(brain.memory, request) ?? this.#begin(brain, route, request, claim)
    const index = delivery.acknowledged
    const page = plan.pages[index]
    if (!page) {
      const header = { status: 'ready', cursor: cursorAt(brain), nonce: claim.nonce } as const
      return compose(preface, header, `You have all of the request for session ${plan.name}. It awaits one decision.`)
    }
    const news = index >= delivery.sent
    delivery.sent = Math.max(delivery.sent, index + 1)
    brain.memory.position = delivery.first + index
    brain.memory.spent += page.tokens

    const { parts } = plan
    const { mark, text, images } = renderPage(this.#queue.snapshots, {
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
    this.#queue.sent(claim, { index, count: delivery.pages, bytes: Buffer.byteLength(reply.text), news })
    return reply
  }

  #resume(memory: Memory, request: Request): [Delivery, Plan] | undefined {
    const { delivery } = memory
    if (!delivery) return undefined
    const plan = this.#plans.get(delivery.seed) ?? this.#plan(request, delivery)
    if (plan.fingerprint !== delivery.fingerprint) return void forget(memory)
    if (plan.pages.length > 1) this.#plans.set(delivery.seed, plan)
    return [delivery, plan]
  }

  #begin(brain: Brain, route: Route, request: Request, { nonce }: Claim): [Delivery, Plan] {
    const { memory } = brain
    const plan = this.#withinBudget(brain, route, request)
    const { name, from, send, pageBytes, fingerprint, delta } = plan
    const { seq, session, system, catalog, head } = request
    const oneOff = request.purpose === 'one-off'
    const since = delta.full || !from ? memory.spent : from.since
    const pages = plan.pages.length
    memory.delivery = {
      ...{ nonce, session, oneOff, name, from, send, pageBytes, fingerprint, pages },
      ...{
        first: memory.position + 1,
        sent: 0,
        acknowledged: 0,
        since: memory.spent,
        seed: randomCode(16, this.#queue.random),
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
            own: [],
          },
    }
    // A number that a one-off request has used is not used again for another entry.
    const base = baseOf(memory, session)
    if (oneOff && base && !delta.full) base.next = delta.next
    memory.acting = memory.acting.filter((acting) => acting.session !== session)
    if (memory.run?.session !== session)
      memory.run = { session, left: Math.min(Math.max(pages, RUN.least), RUN.most), pages }
    if (pages > 1) this.#plans.set(memory.delivery.seed, plan)
    return [memory.delivery, plan]
  }

  /** Relies on nothing that the chat may have lost: what was sent more than `chatBudget` tokens ago is sent again. */
  #withinBudget({ id, memory }: Brain, route: Route, request: Request): Plan {
    const name = sessionName(id, request.session)
    // A request that one Brain has already failed to answer is a doubt in itself.
    const trusted = route.delivery === 'delta' && request.attempts === 1
    const pageBytes = request.probe.pageBytes ?? route.pageBytes
    const needed = [request.system, request.catalog]
    let from = (trusted && baseOf(memory, request.session)) || null
    let held = memory.shared.filter(([hash]) => trusted && needed.includes(hash))
    for (;;) {
      const send = needed.filter((hash) => !held.some(([heldHash]) => heldHash === hash))
      const plan = this.#plan(request, { name, from: structuredClone(from), send, pageBytes })
      // Just after a compaction a full send is cheapest, so a base is kept only if it will last until the next.
      const compacted = request.purpose === 'step' && plan.delta.withdrawn.length > 0
      const ahead = compacted ? Math.max(0, route.contextWindow * COMPACTION_SHARE - request.tokens) : 0
      const oldest = memory.spent + plan.tokens + ahead - route.chatBudget
      if (from && !plan.delta.full && from.since < oldest) from = null
      else if (held.some(([, since]) => since < oldest)) held = held.filter(([, since]) => since >= oldest)
      else return plan
    }
  }

  #plan(request: Request, { name, from, send, pageBytes }: PlanInputs): Plan {
    const { snapshots } = this.#queue
    const inputs = { name, from, send, pageBytes }
    const delta = deltaOf(snapshots, from, request.head)
    const parts = partsOf(snapshots, request, inputs, delta)
    // A probe looks for the size at which replies are cut, so only its bytes bound it.
    const pages = layOut(parts, pageBytes, request.probe.pageBytes ? Number.POSITIVE_INFINITY : LIMITS.pageTokens)
    const tokens = pages.reduce((sum, page) => sum + page.tokens, 0)
    return { ...inputs, delta, parts, pages, tokens, fingerprint: digest(JSON.stringify([pages, delta.numbers])) }
  }
}
