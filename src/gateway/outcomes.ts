import { LRUCache } from 'lru-cache'
import type { Clock } from '../base/clock.ts'
import { LIMITS } from '../config/limits.ts'
import { DETACH_GRACE_MS, type Outcome } from '../contract/request.ts'
import type { Request } from '../queue/requests.ts'
import { type Masking, mask } from './masking/masker.ts'
import { firstStepOf } from './sequences.ts'

/** Long enough for a DSH that has lost its connection to attach again. */
const HELD_MS = 120_000

function wordsOf(outcome: Outcome): string {
  return outcome.type === 'failed' ? outcome.failure.message : (outcome.decision.text ?? '')
}

function withWords(outcome: Outcome, words: string): Outcome {
  return outcome.type === 'failed'
    ? { ...outcome, failure: { ...outcome.failure, message: words } }
    : { ...outcome, decision: { ...outcome.decision, text: words } }
}

/**
 * A Brain's words are journaled masked, and held in memory as it wrote them, for DSH.
 * Its actions are journaled as they are: DSH must run exactly those, also after a restart.
 */
export class Outcomes {
  readonly #words = new LRUCache<number, string>({ max: LIMITS.openRequests, ttl: HELD_MS, ttlAutopurge: true })
  readonly #purged = new Map<string, Outcome>()
  readonly #clock: Clock

  constructor(clock: Clock) {
    this.#clock = clock
  }

  forJournal(seq: number, outcome: Outcome, masking: Masking): Outcome {
    const words = wordsOf(outcome)
    const masked = mask(words, masking)
    // An earlier outcome of this request may have failed to commit.
    this.#words.delete(seq)
    if (masked === words) return outcome
    this.#words.set(seq, words)
    return withWords(outcome, masked)
  }

  forCaller({ seq, outcome }: Request): Outcome | null {
    const words = this.#words.get(seq)
    return outcome && firstStepOf(words ? withWords(outcome, words) : outcome)
  }

  /** Call it before a purge. The outcome stays in memory for as long as its caller may come back. */
  keep(request: Request | undefined): void {
    const outcome = request && this.forCaller(request)
    if (!outcome) return
    this.#purged.set(request.id, outcome)
    this.#clock.after(2 * DETACH_GRACE_MS, () => this.#purged.delete(request.id))
  }

  purged(id: string): Outcome | undefined {
    return this.#purged.get(id)
  }
}
