import { EventEmitter } from 'node:events'
import type { Clock } from '../base/clock.ts'
import { type Random, randomCode } from '../base/codes.ts'
import type { Failure } from '../base/errors.ts'
import { FusionError } from '../base/errors.ts'
import type { CoreConfig, Route } from '../config/core.ts'
import { LIMITS } from '../config/limits.ts'
import type { TimelineEvent } from '../contract/overview.ts'
import type { Outcome, Upload } from '../contract/request.ts'
import type { Masking } from '../gateway/masking/masker.ts'
import type { Journal } from '../journal/journal.ts'
import { Retention } from '../journal/retention.ts'
import { Snapshots } from '../journal/snapshots.ts'
import type { StoredBlock } from '../journal/stored-block.ts'
import { admit, overflow, tokenLimit } from './admission.ts'
import { type Claim, Claims } from './claims.ts'
import { brainId, type Conversation, Conversations } from './conversations.ts'
import { match } from './match.ts'
import { Outcomes } from './outcomes.ts'
import { type Poller, type PollResult, Polls } from './polls.ts'
import { type Request, Requests } from './requests.ts'
import { PAUSE_MS } from './waiting.ts'

export interface QueueOptions {
  journal: Journal
  clock: Clock
  random: Random
  /** Read at each use, so that edits apply at once. */
  settings: { config: Pick<CoreConfig, 'timeouts' | 'journal'>; routes: Route[] }
  /** The daemon's own secrets. */
  secrets?: () => string[]
}

const FAULT_MS = 30_000

interface QueueEvents {
  /** Something was committed. */
  change: []
  /** A request's timeline grew. */
  request: [seq: number, event: TimelineEvent]
  /** Dispatch may find something new to do at this time. */
  due: [at: number]
  /** A route has lost a chat. */
  left: [route: string]
  /** The clock is about to be trusted, so a jump must be noticed first. */
  timing: []
}

/**
 * The state machine. Each transition is one transaction, and nobody hears of it before the commit.
 *
 *             enqueue          a Brain polls            decide
 *                ──▶  queued ─────────────────▶ claimed ──────▶ decided
 *                       │    ◀───── release ───── │ ⟲ suspect, and a spare polls: new nonce
 *                       └────────────┬────────────┘
 *                                    ▼ fail
 *                           failed or cancelled
 */
export class Queue extends EventEmitter<QueueEvents> {
  readonly clock: Clock
  readonly random: Random
  readonly settings: QueueOptions['settings']
  readonly snapshots: Snapshots
  readonly retention: Retention
  readonly requests: Requests
  readonly claims: Claims
  readonly conversations: Conversations
  readonly polls: Polls
  readonly outcomes = new Outcomes()
  readonly #journal: Journal
  readonly #secrets: () => string[]
  #fault: { message: string; at: number } | undefined

  constructor({ journal, clock, random, settings, secrets = () => [] }: QueueOptions) {
    super()
    this.#journal = journal
    this.#secrets = secrets
    this.clock = clock
    this.random = random
    this.settings = settings
    this.snapshots = new Snapshots(journal)
    this.retention = new Retention(journal, this.snapshots, () => settings.config.journal)
    this.requests = new Requests(journal)
    this.claims = new Claims(journal)
    this.conversations = new Conversations(journal)
    this.polls = new Polls(clock)
  }

  /** Why the journal refused a write, if it did so lately. */
  get fault(): string | undefined {
    return this.#fault && this.clock.now() - this.#fault.at < FAULT_MS ? this.#fault.message : undefined
  }

  route(id: string): Route | undefined {
    return this.settings.routes.find((route) => route.id === id)
  }

  masking(route: Route | undefined): Masking {
    return { secrets: this.#secrets(), credentials: route?.maskCredentials ?? true }
  }

  transaction<T>(work: () => T): T {
    if (this.#journal.inTransaction) return work()
    try {
      const result = this.#journal.transaction(work)
      this.emit('change')
      return result
    } catch (error) {
      if (error instanceof FusionError && error.code === 'journal')
        this.#fault = { message: error.message, at: this.clock.now() }
      throw error
    }
  }

  /** Commits the snapshot and the request together. An id that is already known changes nothing. */
  enqueue(upload: Upload, blocks: StoredBlock[]): Request {
    const known = this.requests.byId(upload.id)
    if (known) return known
    const route = admit(this, upload)
    this.emit('timing')
    const now = this.clock.now()
    return this.transaction(() => {
      const snapshot = this.snapshots.store(upload, blocks)
      if (snapshot.tokens > tokenLimit(route, upload)) throw overflow(route, upload)
      if (snapshot.entries > LIMITS.entries || snapshot.bytes > LIMITS.snapshotBytes) throw overflow(route, upload)
      const deadline = now + this.settings.config.timeouts.requestSeconds * 1000
      const seq = this.requests.insert(upload, route.id, snapshot, now, deadline)
      this.#record(seq, 'queued', null, `${snapshot.entries} entries, ${snapshot.tokens} tokens`)
      this.dispatch(route.id)
      return this.requests.bySeq(seq)
    })
  }

  /** Holds a conversation until it is given a claim. Call it outside a transaction. */
  poll(candidate: Poller, signal: AbortSignal): Promise<PollResult> {
    const result = this.polls.hold(candidate, signal)
    try {
      this.dispatch(candidate.route)
    } catch (error) {
      this.polls.end(candidate.conversation, 'ended')
      throw error
    }
    return result
  }

  /** Gives waiting requests to polling conversations. At most once in a transaction. */
  dispatch(route: string): void {
    const candidates = this.polls.candidates(route)
    if (candidates.length === 0) return
    this.emit('timing')
    const now = this.clock.now()
    const requests = this.requests.takeable(route, now)
    const pairs = match(requests, candidates, now)
    if (pairs.length < requests.length) {
      // Some request is being kept for a chat, and must be offered again when that ends.
      const ends = candidates.flatMap(({ stay, until }) => [stay?.until ?? 0, until]).filter((at) => at > now)
      this.emit('due', Math.min(...ends))
    }
    if (pairs.length === 0) return
    this.transaction(() => {
      for (const [request, poller] of pairs) this.#claim(request, poller)
    })
  }

  /** Counts a page. Only a page that is `news` to the Brain renews its stall time, so a chat that loops goes suspect. */
  sent(claim: Claim, page: { index: number; count: number; bytes: number; news: boolean }): void {
    this.requests.countPage(claim.request, page.bytes)
    if (!page.news) return
    this.renew({ ...claim, state: page.index + 1 < page.count ? 'reading' : 'thinking' })
    this.#record(claim.request, 'page', claim.conversation, `${page.index + 1} of ${page.count}, ${page.bytes} bytes`)
  }

  /** Starts a live claim's stall time anew. */
  renew(claim: Claim): void {
    this.claims.update({ ...claim, suspectAt: this.#suspectAt(this.requests.bySeq(claim.request), claim.state) })
  }

  /** Counts an invalid decision, and returns how many more submits may repair it. With none left the request fails. */
  repair(claim: Claim): number {
    const repairs = claim.repairs + 1
    if (repairs > LIMITS.repairs) {
      const message = `The Brain sent ${repairs} invalid decisions in a row. Try again, or use a chat with a stronger model.`
      this.fail(this.requests.bySeq(claim.request), { code: 'invalid_decision', message })
      return 0
    }
    this.renew({ ...claim, repairs })
    this.#record(claim.request, 'repair', claim.conversation, `${repairs} of ${LIMITS.repairs}`)
    return LIMITS.repairs - claim.repairs
  }

  /** Ends a request with its Brain's word. Call it in the transaction that read the claim as live. */
  decide(claim: Claim, outcome: Outcome): void {
    const request = this.requests.bySeq(claim.request)
    this.claims.update({ ...claim, state: 'decided', suspectAt: null })
    this.#end(request, outcome, claim.conversation)
    const route = this.route(request.route)
    if (route && outcome.type === 'decided') this.requests.addToTotals(request, route.pageBytes)
  }

  /** Ends a request without a Brain's word, unless it has ended. */
  fail({ seq }: Request, failure: Failure): void {
    this.transaction(() => {
      const request = this.requests.bySeq(seq)
      if (request.outcome) return
      this.#lose(this.claims.liveFor(seq))
      this.#end(request, { type: 'failed', failure }, null)
    })
  }

  /** For a conversation that serves no more: puts its request back, and ends its poll. */
  release({ id: conversation, route }: Conversation): void {
    this.transaction(() => {
      this.#journal.afterCommit(() => {
        this.polls.end(conversation, 'ended')
        this.emit('left', route)
      })
      const claim = this.claims.liveOf(conversation)
      if (!claim) return
      this.#lose(claim)
      this.requests.markQueued(claim.request)
      this.#record(claim.request, 'released', conversation, '')
    })
  }

  /** The conversation's turn is known to be over: it is not polling, and a spare may take its claim. */
  suspect(conversation: string): void {
    this.transaction(() => {
      this.#journal.afterCommit(() => this.polls.end(conversation, 'ended'))
      const claim = this.claims.liveOf(conversation)
      if (!claim) return
      this.claims.update({ ...claim, suspectAt: this.clock.now() })
      this.emit('due', this.clock.now())
    })
  }

  #claim(request: Request, { conversation, take }: Poller): void {
    if (request.attempts >= LIMITS.attempts) {
      const message = `${request.attempts} Brains took this request and none answered. Look at their chats for a pending approval.`
      this.fail(request, { code: 'timeout', message })
      this.emit('due', this.clock.now())
      return
    }
    const stalled = this.claims.liveFor(request.seq)
    this.#lose(stalled)
    if (stalled) this.#record(request.seq, 'failover', stalled.conversation, 'stalled, and a spare was polling')
    this.requests.markClaimed(request.seq)
    const attempts = request.attempts + 1
    const suspectAt = this.#suspectAt({ ...request, attempts }, 'reading')
    const nonce = randomCode(16, this.random)
    this.claims.insert({ nonce, request: request.seq, conversation, state: 'reading', repairs: 0, suspectAt })
    this.#record(request.seq, 'claimed', conversation, `attempt ${attempts}`)
    take()
    this.#journal.afterCommit(() => this.polls.end(conversation, 'claimed'))
  }

  /** Each attempt doubles the stall time, so that two slow chats do not take a request from each other for ever. */
  #suspectAt({ route, attempts }: Request, state: Claim['state']): number {
    const stall = this.route(route)?.stallSeconds ?? this.settings.config.timeouts.stallSeconds
    const seconds = state === 'reading' ? Math.min(stall, PAUSE_MS / 1000) : stall
    const at = this.clock.now() + Math.round(seconds * 1000 * 2 ** (attempts - 1))
    this.emit('due', at)
    return at
  }

  #lose(claim: Claim | undefined): void {
    if (claim) this.claims.update({ ...claim, state: 'lost', suspectAt: null })
  }

  #end({ seq, route }: Request, outcome: Outcome, conversation: string | null): void {
    const detail = outcome.type === 'decided' ? outcome.decision.kind : outcome.failure.code
    const state = detail === 'cancelled' || detail === 'abandoned' ? 'cancelled' : outcome.type
    const masked = this.outcomes.forJournal(seq, outcome, this.masking(this.route(route)))
    this.requests.markEnded(seq, state, masked, this.clock.now())
    this.#record(seq, state, conversation, detail)
  }

  #record(seq: number, type: TimelineEvent['type'], conversation: string | null, detail: string): void {
    const event = { at: this.clock.now(), type, brain: conversation && brainId(conversation), detail }
    this.requests.record(seq, event)
    this.#journal.afterCommit(() => this.emit('request', seq, event))
  }
}
