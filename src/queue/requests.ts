import { z } from 'zod'
import { FusionError } from '../base/errors.ts'
import { refusal } from '../contract/advice.ts'
import type { Step } from '../contract/dashboard.ts'
import type { RequestView, TimelineEvent } from '../contract/overview.ts'
import {
  type About,
  type Outcome,
  type RequestHead,
  requestEventSchema,
  type Upload,
  uploadSchema,
} from '../contract/request.ts'
import { FAULTS } from '../contract/words/faults.ts'
import type { Journal } from '../journal/journal.ts'
import { jsonColumn } from '../journal/json-column.ts'
import type { Snapshot } from '../journal/snapshots.ts'

/**
 * `sealed` is the outcome as its Brain wrote it, encrypted, where this one has masks. `translations` word a failure for
 * a page that is not in English.
 */
export type StoredOutcome = Outcome & { sealed?: string; translations?: Record<string, string> | undefined }

/** What a refused request has in place of a snapshot. No block has an empty key. */
export const NO_SNAPSHOT: Snapshot = { system: '', catalog: '', head: null, entries: 0, tokens: 0, bytes: 0 }

export function isRefused({ system }: Request): boolean {
  return system === NO_SNAPSHOT.system
}

/** How a request follows on the session's last decision, where that had several actions. */
export interface SequenceStep {
  /** How many of those actions have run. */
  done: number
  /** For the Brain: which did not run, and why. */
  skipped: string | null
  /** The next action, if the sequence goes on. `of` counts them all. */
  answer?: { origin: number; of: number; outcome: Outcome }
}

/** What the gateway makes of a snapshot, in the commit that stores it. */
export type Placing = SequenceStep & About

export interface Request extends Snapshot, Omit<SequenceStep, 'answer'> {
  /** For a step that the daemon answered: the `seq` of the request whose decision it took. */
  origin: number | null
  /** The order of arrival. */
  seq: number
  id: string
  route: string
  session: string
  /** Masked. Null where it is not known, and a title is '' where the history has no prompt. */
  project: string | null
  title: string | null
  purpose: Upload['purpose']
  probe: NonNullable<Upload['probe']>
  /** 0 once retention has dropped its snapshot, or if it never had one. */
  kept: number
  state: RequestView['state']
  attempts: number
  pages: number
  sentBytes: number
  createdAt: number
  deadline: number
  endedAt: number | null
  outcome: StoredOutcome | null
}

/** `forBrains` leaves out the later steps of sequences. */
export type RequestFilter = { limit?: number; route?: string; state?: Request['state']; forBrains?: boolean }

/** Enough of a request to count it and to find its session. */
export type RequestLine = Pick<Request, 'seq' | 'id' | 'session' | 'project' | 'title' | 'state'>

type Row = Omit<Request, 'probe' | 'outcome'> & { probe: string | null; outcome: string | null }

const SELECT = `SELECT seq, id, route, session, purpose, probe, system, catalog, head, entries, tokens, bytes, kept, state,
  attempts, pages, sent_bytes AS sentBytes, created_at AS createdAt, deadline, ended_at AS endedAt, outcome,
  origin, done, skipped, project, title FROM requests`

/** Step times are looked for among this many of the newest requests, so that a long run of failures slows nothing. */
const TIMED = 2000
const OPEN = 'ended_at IS NULL'
/** A refused request is only a record for the user. The session's next step follows on the one before it. */
const ADMITTED = "system != ''"
const UNHAPPY = "state IN ('failed', 'cancelled')"

const [, decided, failed] = requestEventSchema.options
const sealed = z.string().optional()
const translations = z.record(z.string(), z.string()).optional()
const storedOutcome = z.union([decided.extend({ sealed }), failed.extend({ sealed, translations })])
const readOutcome = jsonColumn('requests.outcome', storedOutcome, 'How the request ended is not known.')
const readProbe = jsonColumn('requests.probe', uploadSchema.shape.probe.unwrap(), 'Run the probe again.')

/** Every list and every dispatch reads many rows, so one that is damaged must not throw. */
function toRequest(row: Row): Request {
  const probe = row.probe === null ? {} : readProbe(row.probe, () => ({}))
  const outcome =
    row.outcome === null ? null : readOutcome(row.outcome, ({ failure }): Outcome => ({ type: 'failed', failure }))
  return Object.assign(row, { probe, outcome })
}

/** Reads requests and their timelines. It can change nothing, so the queue hands it out. */
export class RequestQueries {
  readonly #journal: Journal

  constructor(journal: Journal) {
    this.#journal = journal
  }

  byId(id: string): Request | undefined {
    return this.#select('id = ?', id)[0]
  }

  bySeq(seq: number): Request {
    return this.find(seq) as Request
  }

  /** Undefined once it is deleted. */
  find(seq: number): Request | undefined {
    return this.#select('seq = ?', seq)[0]
  }

  lastStep(session: string): Request | undefined {
    return this.#select(`session = +? AND purpose = 'step' AND ${ADMITTED} ORDER BY seq DESC LIMIT 1`, session)[0]
  }

  /** The steps of its session that came next, oldest first. */
  stepsAfter({ session, seq }: Request, limit: number): Request[] {
    const where = `session = +? AND seq > +? AND purpose = 'step' AND ${ADMITTED} ORDER BY seq LIMIT +?`
    return this.#select(where, session, seq, limit)
  }

  byPrefix(prefix: string): Request {
    const [request, other] = prefix ? this.#select('id >= ?1 AND id < ?1 || char(127) LIMIT 2', prefix) : []
    if (!request) throw refusal('not_found', FAULTS, (words) => [words.noRequest(prefix), words.listRequests])
    if (other) throw new FusionError('bad_request', `Several requests begin with "${prefix}".`, 'Give more of the id.')
    return request
  }

  /** Oldest first. */
  open(): Request[] {
    return this.#select('ended_at IS NULL ORDER BY seq')
  }

  countOpen(): number {
    return this.#journal.value('SELECT count(*) FROM requests WHERE ended_at IS NULL') ?? 0
  }

  /** What a polling Brain may take: the queued, and those whose claim is suspect. Oldest first. */
  takeable(route: string, now: number): Request[] {
    return this.#select(
      `ended_at IS NULL AND route = +? AND (state = 'queued' OR
         (SELECT suspect_at FROM claims WHERE request = seq AND suspect_at IS NOT NULL) <= ?) ORDER BY seq`,
      route,
      now,
    )
  }

  list({ limit = 50, route, state, forBrains }: RequestFilter): Request[] {
    // Nearly all requests are decided. The others are found through their partial indexes.
    const among = { queued: OPEN, claimed: OPEN, failed: UNHAPPY, cancelled: UNHAPPY, decided: 'true', any: 'true' }[
      state ?? 'any'
    ]
    const where = `${among} AND ${forBrains ? 'origin IS NULL' : 'true'} AND (?1 IS NULL OR route = ?1) AND ${state ? 'state = ?2' : '?2 IS NULL'} ORDER BY seq DESC LIMIT ?3`
    return this.#select(where, route ?? null, state ?? null, limit)
  }

  /** The newest requests that are no later step of a sequence, newest first. It reads no outcome. */
  lines(limit: number): RequestLine[] {
    const sql = `SELECT seq, id, session, project, title, state FROM requests WHERE origin IS NULL ORDER BY seq DESC LIMIT ?`
    return this.#journal.all(sql, limit)
  }

  /** The requests from `seq` on whose stored outcome has each of these words, in any case of their ASCII letters. */
  holding(words: string[], seq: number): Request[] {
    const lacksOne = 'SELECT 1 FROM json_each(?) WHERE instr(lower(outcome), lower(value)) = 0'
    return this.#select(`seq >= ? AND origin IS NULL AND NOT EXISTS (${lacksOne})`, seq, JSON.stringify(words))
  }

  /** Whether the route has an open request, or its newest one ended after `since`. */
  anyOpenSince(route: string, since: number): boolean {
    const sql = `SELECT EXISTS (SELECT 1 FROM requests WHERE ${OPEN} AND route = ?1)
      OR (SELECT ended_at FROM requests WHERE route = ?1 ORDER BY seq DESC LIMIT 1) > ?2`
    return this.#journal.value(sql, route, since) === 1
  }

  /** Whether the session has asked for a Brain since. */
  hasNewer(session: string, seq: number): boolean {
    const sql = `SELECT 1 FROM requests WHERE seq > ? AND session = ? AND origin IS NULL AND ${ADMITTED}`
    return this.#journal.get(sql, seq, session) !== undefined
  }

  timeline(seq: number): TimelineEvent[] {
    return this.#journal.all('SELECT at, type, brain, detail FROM timeline WHERE request = ? ORDER BY n', seq)
  }

  /** Whether the user cancelled what was to follow from a request that had been decided. */
  wasCutShort(seq: number): boolean {
    return this.timeline(seq).some(({ type }) => type === 'cancelled')
  }

  /** Whether DSH has said that its turn ended while it ran this request's decision. */
  endedItsTurn(seq: number): boolean {
    return this.timeline(seq).some(({ type }) => type === 'turn_end')
  }

  /** How long Brains took over their latest decisions, oldest first. */
  stepTimes(limit: number): Step[] {
    const sql = `SELECT id, created_at AS at, max(0, ended_at - created_at) AS ms FROM requests
      WHERE seq > (SELECT max(seq) FROM requests) - ${TIMED} AND state = 'decided' AND origin IS NULL
      ORDER BY seq DESC LIMIT ?`
    return this.#journal.all<Step>(sql, limit).reverse()
  }

  /** How long a route's Brains took from the last page of a request to their decision, newest first. */
  answerTimes(route: string, limit: number): number[] {
    const sentAt = "SELECT max(at) FROM timeline WHERE request = seq AND type IN ('page', 'repair')"
    const sql = `SELECT coalesce(ended_at - (${sentAt}), 0) AS ms FROM requests
      WHERE seq > (SELECT max(seq) FROM requests) - ${TIMED} AND route = ? AND state = 'decided' AND origin IS NULL
      ORDER BY seq DESC LIMIT ?`
    return this.#journal.all<{ ms: number }>(sql, route, limit).map(({ ms }) => ms)
  }

  /** Queries that each step makes write `+?`. With a bare `?`, SQLite would plan them anew for every value. */
  #select(where: string, ...values: (string | number | null)[]): Request[] {
    return this.#journal.all<Row>(`${SELECT} WHERE ${where}`, ...values).map(toRequest)
  }
}

/** The queue's own store, which also writes. The rules are in transitions.ts. */
export class Requests extends RequestQueries {
  readonly #journal: Journal

  constructor(journal: Journal) {
    super(journal)
    this.#journal = journal
  }

  insert(
    upload: RequestHead & Pick<Upload, 'probe'>,
    route: string,
    snapshot: Snapshot,
    step: Placing,
    now: number,
    deadline: number,
  ): number {
    const { id, session, purpose, probe } = upload
    const { system, catalog, head, entries, tokens, bytes } = snapshot
    return this.#journal.insert(
      `INSERT INTO requests (id, route, session, purpose, probe, system, catalog, head, entries, tokens, bytes, created_at, deadline,
         origin, done, skipped, project, title, kept) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      ...[id, route, session, purpose, probe ? JSON.stringify(probe) : null],
      ...[system, catalog, head, entries, tokens, bytes, now, Math.round(deadline)],
      ...[step.answer?.origin ?? null, step.done, step.skipped, step.project ?? null, step.title ?? null],
      Number(snapshot !== NO_SNAPSHOT),
    )
  }

  markClaimed(seq: number): void {
    this.#journal.run("UPDATE requests SET state = 'claimed', attempts = attempts + 1 WHERE seq = ?", seq)
  }

  markQueued(seq: number): void {
    this.#journal.run("UPDATE requests SET state = 'queued' WHERE seq = ?", seq)
  }

  markEnded(seq: number, state: Request['state'], outcome: StoredOutcome, now: number): void {
    const sql = 'UPDATE requests SET state = ?, outcome = ?, ended_at = ? WHERE seq = ?'
    this.#journal.run(sql, state, JSON.stringify(outcome), now, seq)
  }

  countPage(seq: number, bytes: number): void {
    this.#journal.run('UPDATE requests SET pages = pages + 1, sent_bytes = sent_bytes + ? WHERE seq = ?', bytes, seq)
  }

  shiftDeadlines(ms: number): void {
    this.#journal.run('UPDATE requests SET deadline = deadline + ? WHERE ended_at IS NULL', ms)
  }

  record(seq: number, { at, type, brain, detail }: TimelineEvent): void {
    // For an INSERT with a SELECT from the same table, SQLite would make a temporary table each time.
    const sql = `INSERT INTO timeline
      VALUES (?1, (SELECT coalesce(max(n), 0) + 1 FROM timeline WHERE request = ?1), ?2, ?3, ?4, ?5)`
    this.#journal.run(sql, seq, at, type, brain, detail)
  }
}
