import { LRUCache } from 'lru-cache'
import { normalizeCode, randomCode } from '../base/codes.ts'
import { sameSecret } from '../base/secrets.ts'
import type { Route } from '../config/core.ts'
import { checkDecision } from '../contract/check-decision.ts'
import { entriesOf } from '../contract/decision.ts'
import type { Outcome } from '../contract/request.ts'
import { hashBlock, type Tool } from '../contract/snapshot.ts'
import { maskProblems } from '../gateway/masks.ts'
import type { Claim } from '../queue/claims.ts'
import { keyOf } from '../queue/conversations.ts'
import type { Queue } from '../queue/queue.ts'
import type { Request } from '../queue/requests.ts'
import { ID_LENGTH, readCursor } from './cursor.ts'
import {
  acknowledgeByCursor,
  acknowledgeByNonce,
  type Brain,
  baseOf,
  forget,
  MAX_HELD,
  type Memory,
  newMemory,
  settle,
  toBrain,
  toConversation,
} from './memory.ts'
import { compose, type Preface, type Reply, refuse } from './reply.ts'
import { type Call, noteCall } from './turns.ts'
import { type Next, Work } from './work.ts'

/** A model's reasoning stays in its context, unseen by us. */
const REASONING_TOKENS = 500

const FAILURE_CODES = { context_overflow: 'context_overflow', refused: 'refused', other: 'brain_failed' } as const
export type FailReason = keyof typeof FAILURE_CODES

const RETIRED = 'The user has retired this Brain. It gets no more requests, so the turn can end.'
const OUT_OF_REPAIRS: Preface = {
  outcome: 'invalid',
  lost: true,
  note: 'No repairs were left, so the request has failed.',
}

/** The three tools. Each method is one transaction; `chat` is a digest of ChatGPT's hint, where there is one. */
export class Brains {
  readonly #queue: Queue
  readonly #work: Work
  readonly #catalogs = new LRUCache<string, Tool[]>({ max: 16 })

  constructor(queue: Queue) {
    this.#queue = queue
    this.#work = new Work(queue)
  }

  wait(bindingKey: string, cursorText: string, chat: string | null): Next {
    const route = this.#queue.settings.routes.find((route) => sameSecret(bindingKey.trim(), route.bindingKey))
    if (!route) {
      return refuse(
        'wrong_key',
        'No route has this bindingKey. Copy it again from the starting message; `dsh-fusion prompt` prints it for the user.',
      )
    }
    return this.#queue.transaction(() => {
      const [, wake, code = ''] = /^(WAKE\W*)?(.*)$/s.exec(normalizeCode(cursorText)) ?? []
      if (code === 'START') return this.#start(route, chat, wake ? 'wake' : 'start', {})
      const cursor = readCursor(code)
      const brain = cursor && this.#load(cursor.id)
      if (!cursor || brain?.route !== route.id || !(cursor.position <= brain.memory.position)) {
        if (wake) return this.#start(route, chat, 'wake', {})
        return refuse(
          'unknown_cursor',
          'This cursor is not known. Copy it again from the last reply, or wait with cursor "start" to begin anew.',
        )
      }
      if (isBranch(brain, chat)) return this.#start(route, chat, wake ? 'wake' : 'start', {})
      if (brain.state === 'retired') return refuse('retired', RETIRED)
      if (wake && !route.recall) return this.#startOver(brain, route, 'wake', {})
      this.#note(brain, wake ? 'wake' : cursor.position === brain.memory.position ? 'newest' : 'older', route)
      acknowledgeByCursor(brain.memory, cursor.position)
      return this.#work.next(brain, route, {})
    })
  }

  submit(nonce: string, submission: unknown, chat: string | null): Next {
    const tokens = Math.ceil(Buffer.byteLength(JSON.stringify(submission)) / 3)
    return this.#answer(nonce, chat, tokens, (request) => {
      const check = checkDecision(submission, { tools: this.#tools(request), finalOnly: request.purpose === 'one-off' })
      if (!check.ok) return check.problems
      const masks = maskProblems(this.#queue.snapshots, request, check.decision)
      if (masks.length > 0) return masks
      return { type: 'decided', decision: check.decision, usage: { inputTokens: request.tokens, outputTokens: tokens } }
    })
  }

  fail(nonce: string, reason: FailReason, message: string, chat: string | null): Next {
    const failure = { code: FAILURE_CODES[reason], message: `The Brain gave up (${reason}): ${message.slice(0, 2000)}` }
    return this.#answer(nonce, chat, 0, () => ({ type: 'failed', failure }))
  }

  /** `judge` gives the request's outcome, or the problems to repair. */
  #answer(nonce: string, chat: string | null, tokens: number, judge: (request: Request) => Outcome | string[]): Next {
    const queue = this.#queue
    return queue.transaction(() => {
      const claim = queue.claims.byNonce(normalizeCode(nonce))
      const brain = claim && this.#load(claim.conversation)
      const route = brain && queue.route(brain.route)
      if (!claim || !brain || !route || brain.key !== keyOf(route)) {
        const fix = 'Copy it again from the reply with status "ready"; a wait with your last cursor repeats it.'
        return compose({}, { outcome: 'unknown' }, `This nonce is not known, and nothing was recorded. ${fix}`)
      }
      const branch = isBranch(brain, chat)
      if (brain.state === 'retired' && !branch) return refuse('retired', RETIRED)
      if (!branch) {
        this.#note(brain, 'submit', route)
        brain.memory.spent += tokens + REASONING_TOKENS
        acknowledgeByNonce(brain.memory, claim.nonce)
      }
      const follow = (preface: Preface, rest?: boolean): Next =>
        branch ? this.#start(route, chat, 'start', preface) : this.#work.next(brain, route, preface, { rest })
      if (claim.suspectAt === null) return follow(tooLate(claim))

      const request = queue.requests.bySeq(claim.request)
      const outcome = judge(request)
      if (Array.isArray(outcome)) return this.#invalid(brain, claim, outcome) ?? follow(OUT_OF_REPAIRS)
      queue.decide(claim, outcome)
      settle(brain.memory)
      if (branch) queue.conversations.update(toConversation(brain))
      else remember(brain.memory, request, outcome, queue.clock.now())
      return follow({ outcome: 'accepted' }, request.probe.rest)
    })
  }

  /** Undefined once the repairs are used up. */
  #invalid(brain: Brain, claim: Claim, problems: string[]): Reply | undefined {
    const repairsLeft = this.#queue.repair(claim)
    if (repairsLeft === 0) return undefined
    this.#queue.conversations.update(toConversation(brain))
    const list = problems.slice(0, 10).map((problem) => `- ${problem.slice(0, 1000)}`)
    const body = ['The decision was not taken. A corrected one can use the same nonce.', ...list].join('\n')
    return compose({}, { outcome: 'invalid', nonce: claim.nonce, repairsLeft }, body.slice(0, 1500))
  }

  /** A conversation that holds nothing. A known chat keeps its own, and so its claim. */
  #start(route: Route, chat: string | null, call: 'start' | 'wake', preface: Preface): Next {
    const { conversations, clock, random } = this.#queue
    const known = chat === null ? undefined : conversations.byChat(route.id, chat)
    if (known?.state === 'retired' && call === 'wake') return refuse('retired', RETIRED)
    if (known) return this.#startOver(toBrain(known), route, call, preface)
    const now = clock.now()
    const brain: Brain = {
      id: randomCode(ID_LENGTH, random),
      route: route.id,
      key: keyOf(route),
      chat,
      state: 'active',
      firstContact: now,
      lastContact: now,
      memory: newMemory(now),
    }
    const evicted = conversations.insert(toConversation(brain))
    if (evicted) this.#queue.polls.end(evicted, 'ended')
    return this.#work.next(brain, route, preface)
  }

  /** A model repeats its calls, and each repeat gets the same first page. */
  #startOver(brain: Brain, route: Route, call: Call, preface: Preface): Next {
    const { delivery } = brain.memory
    const isRepeat = delivery?.acknowledged === 0 && !delivery.from && delivery.send.length === 2
    this.#note(brain, call, route)
    forget(brain.memory)
    if (isRepeat) brain.memory.delivery = delivery
    return this.#work.next(brain, route, preface)
  }

  /** A newer call ends the conversation's older poll. A base outlives its turn only on a route with `recall`. */
  #note(brain: Brain, call: Call, route: Route): void {
    const { polls, settings, clock } = this.#queue
    polls.end(brain.id, 'ended')
    if (!noteCall(brain, call, settings.config.timeouts, clock.now())) return
    if (!route.recall) forget(brain.memory)
    const claim = this.#queue.claims.liveOf(brain.id)
    if (claim) this.#queue.renew(claim)
  }

  #load(id: string): Brain | undefined {
    const conversation = this.#queue.conversations.byId(id)
    return conversation && toBrain(conversation)
  }

  #tools({ catalog }: Request): Tool[] {
    const tools = this.#catalogs.get(catalog) ?? this.#queue.snapshots.tools(catalog)
    this.#catalogs.set(catalog, tools)
    return tools
  }
}

/** The user can branch a chat, and the copy then carries the cursors and the nonce of its original. */
function isBranch(brain: Brain, chat: string | null): boolean {
  return chat !== null && brain.chat !== null && chat !== brain.chat
}

function tooLate({ state }: Claim): Preface {
  return state === 'decided'
    ? { outcome: 'duplicate', note: 'That nonce was already decided, and the first decision stands.' }
    : {
        outcome: 'stale',
        lost: true,
        note: 'That claim is lost: it was cancelled, expired or given to another Brain. Your decision was not used.',
      }
}

function remember(memory: Memory, { seq, session, purpose }: Request, outcome: Outcome, now: number): void {
  memory.idleSince = now
  memory.paused = false
  if (memory.run) memory.run.left--
  if (outcome.type === 'failed') {
    if (outcome.failure.code === 'context_overflow') forget(memory)
    return
  }
  memory.decisions++
  if (purpose === 'one-off' || outcome.decision.kind !== 'final') {
    memory.acting = [{ session, request: seq, at: now }, ...memory.acting].slice(0, MAX_HELD)
  }
  const base = baseOf(memory, session)
  if (base && purpose === 'step')
    base.own = [...(outcome.decision.text ? [] : ['']), ...entriesOf(outcome.decision).map(hashBlock)]
}
