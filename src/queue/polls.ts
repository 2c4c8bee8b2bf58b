import { LRUCache } from 'lru-cache'
import type { Clock } from '../base/clock.ts'
import { LIMITS } from '../config/limits.ts'
import type { Claim } from './claims.ts'
import type { Candidate } from './match.ts'

/** `ended`: by a newer call of the same Brain, a closed connection, or the user. */
export type PollEnd = 'timeout' | 'ended'

/** A model needs a few seconds to make its next call after `idle`. */
const RETURN_MS = 10_000

interface Poll extends Candidate {
  /** Makes the first page. The function returned ends the poll with it, once the claim is committed. */
  serve(claim: Claim): () => void
  end(): void
}

/** Who is waiting for work right now. It lives in memory only, as the connections do. */
export class Polls {
  readonly #clock: Clock
  readonly #onHangUp: () => void
  readonly #polls = new Map<string, Poll>()
  readonly #hungUp = new LRUCache<string, true>({ max: LIMITS.brains })

  constructor(clock: Clock, onHangUp: () => void) {
    this.#clock = clock
    this.#onHangUp = onHangUp
  }

  hold<Page>(candidate: Candidate, take: (claim: Claim) => Page, signal: AbortSignal): Promise<Page | PollEnd> {
    const holdMs = candidate.until - this.#clock.now()
    this.end(candidate.brain)
    return new Promise((resolve) => {
      const settle = (result: Page | PollEnd): void => {
        cancelTimer()
        signal.removeEventListener('abort', hangUp)
        if (result !== 'timeout') this.#polls.delete(candidate.brain)
        else Object.assign(poll, { polling: false, until: this.#clock.now() + Math.min(RETURN_MS, holdMs) })
        resolve(result)
      }
      const hangUp = (): void => {
        settle('ended')
        this.#hungUp.set(candidate.brain, true)
        this.#onHangUp()
      }
      const cancelTimer = this.#clock.after(holdMs, () => settle('timeout'))
      const poll: Poll = {
        ...candidate,
        end: () => settle('ended'),
        serve(claim) {
          const page = take(claim)
          return () => settle(page)
        },
      }
      this.#polls.set(candidate.brain, poll)
      if (signal.aborted) hangUp()
      else signal.addEventListener('abort', hangUp)
    })
  }

  end(brain: string): void {
    this.#hungUp.delete(brain)
    this.#polls.get(brain)?.end()
  }

  /** A step of a sequence shows that the session is getting on, so its Brain is kept for it a little longer. */
  prolongStay(session: string): void {
    for (const { stay } of this.#polls.values()) if (stay?.session === session) stay.until = this.#clock.now() + stay.ms
  }

  isPolling(brain: string): boolean {
    return this.#polls.get(brain)?.polling ?? false
  }

  hasHungUp(brain: string): boolean {
    return this.#hungUp.has(brain)
  }

  candidates(route: string): Poll[] {
    const now = this.#clock.now()
    const found: Poll[] = []
    for (const poll of this.#polls.values()) {
      // Too much time is left if the clock was set back.
      const left = poll.until - now
      if (!poll.polling && (left <= 0 || left > RETURN_MS)) this.#polls.delete(poll.brain)
      else if (poll.route === route) found.push(poll)
    }
    return found
  }

  endAll(): void {
    for (const poll of this.#polls.values()) poll.end()
  }
}
