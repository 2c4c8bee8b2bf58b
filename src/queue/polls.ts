import type { Clock } from '../base/clock.ts'
import type { Candidate } from './match.ts'

/** `ended`: by a newer call of the same conversation, a closed connection, or the user. */
export type PollResult = 'claimed' | 'timeout' | 'ended'

/** A model needs a few seconds to make its next call after `idle`. */
const RETURN_MS = 10_000

export interface Poller extends Candidate {
  /** Runs in the transaction that makes its claim, so that the first page costs no commit of its own. */
  take(): void
}

interface Poll {
  candidate: Poller
  settle(result: PollResult): void
}

/** Who is waiting for work right now. It lives in memory only, as the connections do. */
export class Polls {
  readonly #clock: Clock
  readonly #polls = new Map<string, Poll>()

  constructor(clock: Clock) {
    this.#clock = clock
  }

  hold(candidate: Poller, signal: AbortSignal): Promise<PollResult> {
    const { conversation } = candidate
    const holdMs = candidate.until - this.#clock.now()
    this.end(conversation, 'ended')
    return new Promise((resolve) => {
      const onAbort = (): void => poll.settle('ended')
      const cancelTimer = this.#clock.after(holdMs, () => poll.settle('timeout'))
      const poll: Poll = {
        candidate,
        settle: (result) => {
          cancelTimer()
          signal.removeEventListener('abort', onAbort)
          if (result === 'timeout') {
            candidate.polling = false
            candidate.until = this.#clock.now() + Math.min(RETURN_MS, holdMs)
          } else this.#polls.delete(conversation)
          resolve(result)
        },
      }
      this.#polls.set(conversation, poll)
      if (signal.aborted) onAbort()
      else signal.addEventListener('abort', onAbort)
    })
  }

  end(conversation: string, result: PollResult): void {
    this.#polls.get(conversation)?.settle(result)
  }

  isPolling(conversation: string): boolean {
    return this.#polls.get(conversation)?.candidate.polling ?? false
  }

  candidates(route: string): Poller[] {
    const now = this.#clock.now()
    const found: Poller[] = []
    for (const [conversation, { candidate }] of this.#polls) {
      // Too much time is left if the clock was set back.
      const left = candidate.until - now
      if (!candidate.polling && (left <= 0 || left > RETURN_MS)) this.#polls.delete(conversation)
      else if (candidate.route === route) found.push(candidate)
    }
    return found
  }

  endAll(): void {
    for (const poll of this.#polls.values()) poll.settle('ended')
  }
}
