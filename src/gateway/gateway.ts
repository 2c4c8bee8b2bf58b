import { LRUCache } from 'lru-cache'
import { attempt } from '../base/attempt.ts'
import type { Clock } from '../base/clock.ts'
import type { Random } from '../base/codes.ts'
import { FusionError } from '../base/errors.ts'
import { checkDecision, type DecisionCheck } from '../contract/check-decision.ts'
import type { Step } from '../contract/dashboard.ts'
import type { RequestDetail, RequestView, SnapshotView } from '../contract/overview.ts'
import type { Outcome, RequestEvent, RequestHead, Upload } from '../contract/request.ts'
import { reviewedSessionOf } from '../contract/review.ts'
import type { Tool } from '../contract/snapshot.ts'
import { unsendable } from '../contract/upload.ts'
import type { Language } from '../contract/words/language.ts'
import { Retention } from '../journal/retention.ts'
import { SecretRows } from '../journal/secret-rows.ts'
import { Snapshots } from '../journal/snapshots.ts'
import type { Masking } from '../masking/masker.ts'
import { Memories } from '../masking/memories.ts'
import type { SeenSecrets } from '../masking/seen-secrets.ts'
import type { Claim } from '../queue/claims.ts'
import { Queue } from '../queue/queue.ts'
import type { Request, RequestFilter } from '../queue/requests.ts'
import type { QueueOptions } from '../queue/stores.ts'
import type { CountTokens } from './counts-ahead.ts'
import { EarlierText } from './earlier-text.ts'
import { type BlockParts, takeUpload } from './intake.ts'
import { withValues } from './masks.ts'
import { Outcomes } from './outcomes.ts'
import { isRefusal, recordRefusal } from './refusals.ts'
import { Reports } from './reports.ts'
import { Sequences } from './sequences.ts'
import { Summaries } from './summaries.ts'
import { recallUnmasked } from './unmasked.ts'
import { viewRequest, viewSnapshot } from './views.ts'

export interface GatewayOptions extends QueueOptions {
  /** The daemon's own secrets. */
  secrets(): string[]
  count: CountTokens
}

/** DSH's side of a request: it takes the upload, checks the decision, and tells DSH and the user how it stands. */
export class Gateway {
  readonly clock: Clock
  readonly random: Random
  readonly settings: QueueOptions['settings']
  readonly snapshots: Snapshots
  readonly retention: Retention
  readonly queue: Queue
  readonly summaries: Summaries
  readonly #options: GatewayOptions
  readonly #memories: Memories
  readonly #earlierText: EarlierText
  readonly #outcomes: Outcomes
  readonly #sequences: Sequences
  readonly #catalogs = new LRUCache<string, Tool[]>({ max: 16, memoMethod: (key) => this.snapshots.tools(key) })

  constructor(options: GatewayOptions) {
    const { journal, clock, random, settings } = options
    this.#options = options
    this.clock = clock
    this.random = random
    this.settings = settings
    this.snapshots = new Snapshots(journal)
    this.retention = new Retention(journal, this.snapshots, () => settings.config.journal)
    this.queue = new Queue(options, this.retention)
    this.#memories = new Memories(new SecretRows(journal), () => settings.config.staticToken)
    this.retention.on('swept', () => this.#memories.forgetDeleted())
    this.#earlierText = new EarlierText(this.snapshots)
    this.#outcomes = new Outcomes(clock, () => settings.config.staticToken)
    this.#sequences = new Sequences(this.queue, this.snapshots, this.#outcomes, clock)
    this.summaries = new Summaries(this.queue, new Reports(this.queue, this.snapshots, this.#outcomes, clock))
    this.routesChanged()
  }

  routesChanged(): void {
    this.queue.routesChanged()
    try {
      recallUnmasked(this.queue, this.snapshots, (route) => this.#masking(route))
    } catch (error) {
      this.#options.onError(error)
    }
  }

  stop(): void {
    this.queue.stop()
    this.retention.stop()
  }

  /** Journals an upload as a request, unless its id already names one. `signal` says that its caller has left. */
  async upload(upload: Upload, parts?: BlockParts, signal?: AbortSignal): Promise<Request> {
    try {
      return this.queue.requests.byId(upload.id) ?? (await this.#take(upload, parts, signal))
    } catch (error) {
      // DSH must be told the cause, even if the journal cannot take the record of it.
      if (isRefusal(error)) attempt(() => this.#refuse(upload, error))
      throw error
    }
  }

  /** The plugin has refused a snapshot itself, as too large to send. */
  noteUnsent(head: RequestHead): void {
    this.#refuse(head, unsendable())
  }

  /** DSH's turn has ended while it had this request's decision to run. A later step has told more already. */
  noteTurnEnd(id: string): void {
    const { requests } = this.queue
    const request = requests.byPrefix(id)
    const isLast = requests.lastStep(request.session)?.seq === request.seq
    if (isLast && request.state === 'decided' && !requests.endedItsTurn(request.seq)) this.queue.noteTurnEnd(request)
  }

  #refuse(head: RequestHead, failure: FusionError): void {
    const masking = { secrets: this.#options.secrets(), credentials: true, seen: this.#seenIn(head.session) }
    recordRefusal({ queue: this.queue, masking }, head, failure)
  }

  async #take(upload: Upload, parts?: BlockParts, signal?: AbortSignal): Promise<Request> {
    const { queue, snapshots, retention, clock } = this
    const route = queue.admit(upload)
    const seen = this.#seenIn(upload.session)
    if (upload.base !== null && this.#memories.hasGaps(seen)) {
      throw new FusionError('missing_content', "This session's secrets must be learnt again.", 'Send it whole.')
    }
    // A parent that has never asked a Brain has no secrets here, and its children need not be related.
    const parent = upload.parent !== undefined && queue.requests.lastStep(upload.parent) ? upload.parent : undefined
    if (parent) seen.learnFrom(this.#seenIn(parent))
    const saveSecrets = (): void => {
      this.#memories.save(ownerOf(upload.session), seen)
      if (parent) this.#learn(parent, (parentSeen) => parentSeen.learnFrom(seen))
    }
    const intake = {
      queue,
      snapshots,
      retention,
      clock,
      count: this.#options.count,
      masking: { ...this.#masking(route.id), seen },
      earlierText: this.#earlierText,
      saveSecrets,
      sequences: this.#sequences,
    }
    return takeUpload(intake, { upload, route, parts, signal })
  }

  /** What DSH is told: why the request waits, or how it ended. */
  eventOf({ seq }: Request): RequestEvent {
    const request = this.queue.requests.bySeq(seq)
    const outcome = this.#outcomes.forCaller(request)
    if (outcome) return outcome
    const { reason, message, byHand, advice } = this.queue.whyWaiting(request)
    return { type: 'waiting', reason, message: byHand ? `${message} ${byHand}` : message, advice }
  }

  /** The outcome of a request that was purged while its caller was away. */
  purgedOutcome(id: string): Outcome | undefined {
    return this.#outcomes.purged(id)
  }

  /** An accepted decision has the real values in place of its masks. */
  check(request: Request, submission: unknown): DecisionCheck {
    const tools = this.#catalogs.memo(request.catalog)
    const maxActions = this.queue.route(request.route)?.maxActions
    const check = checkDecision(submission, {
      tools,
      maxActions,
      finalOnly: request.purpose === 'one-off',
      earlier: (number) => this.#sequences.actionAsWritten(request, number),
    })
    if (!check.ok) return check
    const masking = { ...this.#masking(request.route), seen: this.#seenIn(request.session) }
    return withValues(check.decision, { snapshots: this.snapshots, request, masking })
  }

  /** Call it in the transaction that read the claim as live. */
  decide(claim: Claim, { route, session }: Request, outcome: Outcome): void {
    this.#learn(session, (seen) => {
      this.queue.decide(claim, this.#outcomes.forJournal(outcome, this.#masking(route, seen)))
    })
  }

  // What the user can see and do. An id may be a unique prefix; an unknown one throws.

  open(): RequestView[] {
    return this.queue.requests.open().map((request) => viewRequest(this.queue, request))
  }

  /** Newest first. */
  list(filter: RequestFilter = {}): RequestView[] {
    return this.queue.requests.list(filter).map((request) => viewRequest(this.queue, request))
  }

  stepTimes(count: number): Step[] {
    return this.queue.requests.stepTimes(count)
  }

  detail(id: string): RequestDetail {
    const request = this.queue.requests.byPrefix(id)
    return { ...viewRequest(this.queue, request), timeline: this.queue.requests.timeline(request.seq) }
  }

  /** With a language it is for a page, which shows each action's arguments as text and not as JSON. */
  snapshot(id: string, language?: Language): SnapshotView {
    return viewSnapshot(this.snapshots, this.queue.requests.byPrefix(id), language)
  }

  /** `endedSequence`: the request had ended, but the actions that were still to come of its decision will not run. */
  cancel(id: string): RequestView & { endedSequence: boolean } {
    const request = this.queue.requests.byPrefix(id)
    this.queue.fail(request, { code: 'cancelled', message: 'The request was cancelled.' })
    const endedSequence = this.#sequences.cancel(request)
    return { ...viewRequest(this.queue, this.queue.requests.bySeq(request.seq)), endedSequence }
  }

  /** Deletes every ended request with its snapshot. Says how many, and how many stay because they had not ended. */
  async purge(): Promise<{ purged: number; kept: number }> {
    const { requests } = this.queue
    for (const id of this.queue.returning()) this.#outcomes.keep(requests.byId(id))
    const kept = requests.countOpen()
    try {
      return { purged: await this.retention.purge(), kept }
    } catch (cause) {
      if (!(cause instanceof FusionError)) throw cause
      throw new FusionError(cause.code, `The purge is not complete. ${cause.problem}`, cause.fix, { cause })
    }
  }

  /** Called after each commit, so throttle what it starts. Returns a function that stops it. */
  onChange(listener: () => void): () => void {
    const stop = this.queue.onChange(listener)
    this.retention.on('swept', listener)
    return () => {
      stop()
      this.retention.off('swept', listener)
    }
  }

  #seenIn(session: string): SeenSecrets {
    return this.#memories.of(ownerOf(session))
  }

  /** Stores what `work` adds to a session's secrets, outside that session's own uploads. */
  #learn(session: string, work: (seen: SeenSecrets) => void): void {
    const seen = this.#seenIn(session)
    work(seen)
    // Saving would hide the gaps from the session's next upload, which fills them.
    if (!this.#memories.hasGaps(seen)) this.#memories.save(ownerOf(session), seen)
  }

  #masking(route: string, seen?: SeenSecrets): Masking {
    return { secrets: this.#options.secrets(), credentials: this.queue.route(route)?.maskCredentials ?? true, seen }
  }
}

/** A review is shown the actions of the session under review, with their real values, so the two share their secrets. */
function ownerOf(session: string): string {
  return reviewedSessionOf(session) ?? session
}
