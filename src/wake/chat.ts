import type { WakeConfig } from '../config/wake.ts'
import type { BrainView, RouteView } from '../contract/overview.ts'
import { type ChatReport, type ChatStatus, ORDER_MS, type PageState, type Turn } from '../contract/wake.ts'
import type { ChatLink } from './chat-links.ts'

type WakeLimits = WakeConfig['wake']

const HOUR_MS = 3_600_000
/** How long a turn that has begun may take to make its first call before another chat is tried. */
const FIRST_CALL_MS = 60_000
/** A tab that is only reloading, or a service worker that restarts, is back within this. */
const RETURN_MS = 3000
const AT_WORK: BrainView['state'][] = ['polling', 'reading', 'thinking']

/** Whether the daemon takes a Brain to be still in a turn that ended at `end`. */
export function missedEnd({ state, lastContact }: BrainView, end: number): boolean {
  // A poll that the turn left open may have been handed work since. Any later call is from a turn elsewhere.
  return state !== 'resting' && lastContact < end + 2 * RETURN_MS
}

/** One bound chat: what its page shows, which Brain it is, and the wakes that it has had. */
export class Chat implements ChatLink {
  readonly id: string
  route = ''
  page: PageState = 'closed'
  turn: Turn | null = null
  brain: string | null
  misses: number
  /** The time of the wake that has brought no poll yet. */
  wokenAt: number | null = null
  #wakes: number[] = []
  /** Whether the page itself showed the end of `turn`, as opposed to vanishing. */
  #sawEnd = false
  #endTold: number | null = null

  constructor(id: string, { brain, misses }: ChatLink) {
    this.id = id
    this.brain = brain
    this.misses = misses
  }

  update({ route, page, turn }: ChatReport, now: number): void {
    if (this.route && this.route !== route) this.brain = null
    this.route = route
    this.page = page
    this.#sawEnd = turn !== null
    this.turn = turn ?? (this.turn && { from: this.turn.from, to: this.turn.to ?? now })
  }

  brainIn(route: RouteView): BrainView | undefined {
    return route.brains.find(({ id }) => id === this.brain)
  }

  /** Whether time alone will change something. */
  get isUnsettled(): boolean {
    return this.wokenAt !== null || (this.turn?.to ?? this.#endTold) !== this.#endTold
  }

  /** When its turn ended. Undefined while it runs, and while a tab that has vanished may yet come back. */
  endedAt(now: number): number | undefined {
    const end = this.turn?.to
    if (end == null) return undefined
    return this.#sawEnd || (this.page !== 'loading' && now >= end + RETURN_MS) ? end : undefined
  }

  /** Gives each turn's end once, and again if the chat `isNewlyMatched`, since only now is it known whose end it was. */
  takeEnd(isNewlyMatched: boolean, now: number): number | undefined {
    const end = this.endedAt(now)
    if (end === undefined || (end === this.#endTold && !isNewlyMatched)) return undefined
    this.#endTold = end
    return end
  }

  wake(now: number): void {
    this.wokenAt = now
    this.#wakes = [...this.#wakesInHour(now), now]
  }

  /** Judges the latest wake. `heard`: a Brain that may be this chat called during its latest turn. */
  settle(heard: boolean, now: number): void {
    const { wokenAt } = this
    if (wokenAt === null) {
      if (heard && this.turn && this.turn.from >= (this.#wakes.at(-1) ?? 0)) this.misses = 0
    } else if (this.#hasBegun()) {
      if (!heard && this.turn?.to === null) return
      this.misses = heard ? 0 : this.misses + 1
      this.wokenAt = null
    } else if (this.page !== 'idle') {
      // The page had a reason to send nothing, such as a draft, and its state says so.
      this.wokenAt = null
    } else if (now > wokenAt + ORDER_MS + RETURN_MS) {
      this.misses++
      this.wokenAt = null
    }
  }

  /** Whether the extension has yet to act on the latest wake. */
  get isOrdered(): boolean {
    return this.wokenAt !== null && !this.#hasBegun()
  }

  status(route: RouteView | undefined, limits: WakeLimits, now: number): ChatStatus {
    if (!route) return 'no_route'
    const isExpected = this.wokenAt !== null && now < this.wokenAt + FIRST_CALL_MS
    if (isExpected && (this.page === 'idle' || this.page === 'running')) return 'waking'
    if (this.page !== 'idle') return this.page
    const brain = this.brainIn(route)
    if (this.brain !== null && !brain) return 'retired'
    // The Brain's state counts too, so a page that hides its turn from the selectors is still not interrupted.
    if (brain && AT_WORK.includes(brain.state)) return 'running'
    if (this.misses >= limits.maxMisses) return 'stopped'
    return this.#wakesInHour(now).length >= limits.maxPerHour ? 'limited' : 'idle'
  }

  isPastGap({ gapSeconds }: WakeLimits, now: number): boolean {
    return now >= (this.#wakes.at(-1) ?? Number.NEGATIVE_INFINITY) + gapSeconds * 1000 * 2 ** this.misses
  }

  #hasBegun(): boolean {
    return this.turn !== null && this.wokenAt !== null && this.turn.from >= this.wokenAt
  }

  #wakesInHour(now: number): number[] {
    return this.#wakes.filter((at) => at > now - HOUR_MS)
  }
}
