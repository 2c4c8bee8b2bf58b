// How a request and its claim change state. ARCHITECTURE.md draws it. Call each function in a transaction.
import { randomCode } from '../base/codes.ts'
import type { Failure } from '../base/errors.ts'
import { LIMITS } from '../config/limits.ts'
import { PAUSE_MS } from '../contract/overview.ts'
import type { Outcome } from '../contract/request.ts'
import type { Claim } from './claims.ts'
import type { Request } from './requests.ts'
import type { Stores } from './stores.ts'

/** Each attempt doubles the stall time, so that two slow Brains do not take a request from each other for ever. */
function suspectAt(stores: Stores, { route, attempts }: Request, state: Claim['state']): number {
  const ms = Math.min(stores.stallMs(route), state === 'reading' ? PAUSE_MS : Number.POSITIVE_INFINITY)
  const at = stores.clock.now() + Math.round(ms * 2 ** (attempts - 1))
  stores.alarm.ringBy(at)
  return at
}

function lose({ claims }: Stores, claim: Claim | undefined): void {
  if (claim) claims.update({ ...claim, state: 'lost', suspectAt: null })
}

/** Gives a request to a Brain, with a new nonce. Undefined if it has had too many, which fails it. */
export function assign(stores: Stores, request: Request, brain: string): Claim | undefined {
  if (request.attempts >= LIMITS.attempts) {
    const message = `${request.attempts} Brains took this request and none answered. Look at their chats for a pending approval.`
    fail(stores, request.seq, { code: 'timeout', message })
    stores.alarm.ringBy(0)
    return undefined
  }
  const stalled = stores.claims.liveFor(request.seq)
  lose(stores, stalled)
  if (stalled) stores.record(request.seq, 'failover', stalled.brain, 'stalled, and a spare was polling')
  stores.requests.markClaimed(request.seq)
  const attempts = request.attempts + 1
  const claim: Claim = {
    ...{ nonce: randomCode(16, stores.random), request: request.seq, brain, state: 'reading', repairs: 0 },
    suspectAt: suspectAt(stores, { ...request, attempts }, 'reading'),
  }
  stores.claims.insert(claim)
  stores.record(request.seq, 'claimed', brain, `attempt ${attempts}`)
  return claim
}

/** Starts a live claim's stall time anew. */
export function renew(stores: Stores, claim: Claim): void {
  stores.claims.update({ ...claim, suspectAt: suspectAt(stores, stores.requests.bySeq(claim.request), claim.state) })
}

/** For a Brain that serves no more: puts its request back, and ends its poll. */
export function release(stores: Stores, brain: string): void {
  stores.journal.afterCommit(() => stores.polls.end(brain))
  const claim = stores.claims.liveOf(brain)
  if (!claim) return
  lose(stores, claim)
  stores.requests.markQueued(claim.request)
  stores.record(claim.request, 'released', brain, '')
}

/** For a Brain whose turn is known to be over: it is not polling, and a spare may take its claim. */
export function suspect(stores: Stores, brain: string): void {
  stores.journal.afterCommit(() => stores.polls.end(brain))
  const claim = stores.claims.liveOf(brain)
  if (!claim) return
  stores.claims.update({ ...claim, suspectAt: stores.clock.now() })
  stores.alarm.ringBy(0)
}

export function end(stores: Stores, seq: number, outcome: Outcome, brain: string | null, more = ''): void {
  const detail = outcome.type === 'decided' ? outcome.decision.kind : outcome.failure.code
  const state = detail === 'cancelled' || detail === 'abandoned' ? 'cancelled' : outcome.type
  stores.requests.markEnded(seq, state, outcome, stores.clock.now())
  stores.record(seq, state, brain, detail + more)
}

/** Ends a request without a Brain's word, unless it has ended. */
export function fail(stores: Stores, seq: number, failure: Failure): void {
  if (stores.requests.bySeq(seq).outcome) return
  lose(stores, stores.claims.liveFor(seq))
  end(stores, seq, { type: 'failed', failure }, null)
}
