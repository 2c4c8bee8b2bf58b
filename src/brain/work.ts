import type { Route } from '../config/core.ts'
import type { Candidate } from '../queue/match.ts'
import type { Queue } from '../queue/queue.ts'
import { cursorAt } from './cursor.ts'
import { Deliveries } from './deliveries.ts'
import { type Brain, baseOf, type Memory, settle, toBrain, toConversation } from './memory.ts'
import { compose, type Preface, type Reply } from './reply.ts'
import { turnEnd } from './turns.ts'

/**
 * How long a chat is kept for its session's next request, for each page that the switch to it took. Sessions that
 * together outgrow `chatBudget` are sent in full at each switch, which costs far more than waiting for an action.
 */
const LINGER_MS = 1500
/** About what a reply without a page, and the call that got it, add to a chat. */
const CALL_TOKENS = 100

/** Either the reply, or the wait for it, to be started once the call's transaction has committed. */
export type Next = Reply | ((signal: AbortSignal) => Promise<Reply>)

/** What follows any call of a conversation: a page, a reminder, a new request, `idle` or `rest`. */
export class Work {
  readonly #queue: Queue
  readonly #deliveries: Deliveries

  constructor(queue: Queue) {
    this.#queue = queue
    this.#deliveries = new Deliveries(queue)
  }

  /** Saves the conversation. Call it in a transaction. */
  next(brain: Brain, route: Route, preface: Preface, { rest = false } = {}): Next {
    const queue = this.#queue
    const { memory } = brain
    const claim = queue.claims.liveOf(brain.id)
    const last = memory.delivery ?? memory.forgotten
    if (last && last.nonce !== claim?.nonce) {
      const note = `Your claim for session ${last.name} is lost: it was cancelled, expired or given to another Brain.`
      if (!preface.lost) preface = { ...preface, lost: true, note }
      settle(memory)
      // A user who cancels a step is about to ask again.
      memory.idleSince = queue.clock.now()
    }
    memory.spent += CALL_TOKENS
    memory.acting = this.#stillActing(memory)
    const turnIsOver = queue.clock.now() >= turnEnd(brain, queue.settings.config.timeouts)
    let reply: Reply | undefined
    if (claim) reply = this.#deliveries.next(brain, route, claim, preface)
    else if (rest || turnIsOver || brain.state === 'resting') reply = this.#rest(brain, preface)
    queue.conversations.update(toConversation(brain))
    return reply ?? ((signal) => this.#poll(brain, route, preface, signal))
  }

  async #poll(before: Brain, route: Route, preface: Preface, signal: AbortSignal): Promise<Reply> {
    const queue = this.#queue
    // A newer call may move the conversation on, and this one must not hand out that call's cursor.
    const idle = compose(preface, { status: 'idle', cursor: cursorAt(before) }, 'No request came.')
    let reply = idle
    const resume = (): void => {
      const conversation = queue.conversations.byId(before.id)
      if (!conversation) return
      const brain = toBrain(conversation)
      const claim = queue.claims.liveOf(brain.id)
      if (claim) reply = this.#deliveries.next(brain, route, claim, preface)
      else reply = this.#mayRest(brain) ? this.#rest(brain, preface) : idle
      queue.conversations.update(toConversation({ ...brain, lastContact: queue.clock.now() }))
    }
    const result = await queue.poll({ ...this.#candidate(before), take: resume }, signal)
    if (result === 'timeout') queue.transaction(resume)
    return result === 'ended' ? idle : reply
  }

  /** An idle chat stays while its route may need it: as a spare for an open request, or for what follows an action. */
  #mayRest(brain: Brain): boolean {
    const { clock, settings, requests, conversations } = this.#queue
    const { timeouts } = settings.config
    const now = clock.now()
    if (now >= turnEnd(brain, timeouts)) return true
    const quietSince = now - timeouts.restSeconds * 1000
    if (brain.memory.idleSince > quietSince || requests.anyOpenSince(brain.route, quietSince)) return false
    const chats = conversations.recent(brain.route, now - timeouts.requestSeconds * 1000)
    return chats.every((chat) => this.#stillActing(toBrain(chat).memory).length === 0)
  }

  /** A DSH that has not come back within the time of a whole request is taken to be gone. */
  #stillActing({ acting }: Memory): Memory['acting'] {
    const { clock, settings, requests } = this.#queue
    const longAgo = clock.now() - settings.config.timeouts.requestSeconds * 1000
    return acting.filter(({ session, request, at }) => at >= longAgo && !requests.hasNewer(session, request))
  }

  #rest(brain: Brain, preface: Preface): Reply {
    if (brain.state !== 'resting') brain.memory.position++
    brain.state = 'resting'
    this.#queue.polls.end(brain.id, 'ended')
    const body = 'No request will come in this turn, so it can end. A later turn can resume with this cursor.'
    return compose(preface, { status: 'rest', cursor: cursorAt(brain) }, body)
  }

  #candidate(brain: Brain): Candidate {
    const { timeouts } = this.#queue.settings.config
    const { memory } = brain
    const { run } = memory
    const holdMs = timeouts.holdSeconds * 1000
    const stays = run && run.left > 0 && baseOf(memory, run.session) && memory.acting[0]?.session === run.session
    const lingerMs = Math.min(LINGER_MS * (run?.pages ?? 0), holdMs / 2)
    return {
      conversation: brain.id,
      route: brain.route,
      holds: new Map(memory.bases.map(({ session, request }) => [session, request])),
      acting: memory.acting.length,
      ...(stays ? { stay: { session: run.session, until: memory.idleSince + lingerMs } } : {}),
      polling: true,
      until: Math.min(this.#queue.clock.now() + holdMs, turnEnd(brain, timeouts)),
    }
  }
}
