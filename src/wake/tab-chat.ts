import type { BrainView, RouteView } from '../contract/overview.ts'
import { type ChatReport, type ChatView, ORDER_MS, type PageState, type Turn } from '../contract/wake.ts'
import { Chat, type Scene } from './chat.ts'
import type { ChatLinks } from './chat-links.ts'

/** A tab that is only reloading, or a service worker that restarts, is back within this. */
const RETURN_MS = 3000

/** Whether the daemon takes a Brain to be still in a turn that ended at `end`. */
export function missedEnd({ state, lastContact }: BrainView, end: number): boolean {
  // A poll that the turn left open may have been handed work since. Any later call is from a turn elsewhere.
  return state !== 'resting' && lastContact < end + 2 * RETURN_MS
}

/** A chat that is bound in the extension, which sees its page. */
export class TabChat extends Chat {
  page: PageState = 'closed'
  turn: Turn | null = null
  /** The browsers in which it is idle. */
  browsers: string[] = []
  /** The one browser that is told of the latest wake. */
  sender: string | undefined
  #unpicked: boolean | undefined
  readonly #links: ChatLinks
  /** Whether the page itself showed the end of `turn`, as opposed to vanishing. */
  #sawEnd = false
  #endTold: number | null = null

  constructor(id: string, links: ChatLinks) {
    super(id, links.get(id) ?? { brain: null, misses: 0 })
    this.#links = links
  }

  save(): void {
    this.#links.set(this.id, this)
  }

  update({ route, page, turn, unpicked }: ChatReport, routes: RouteView[], now: number): void {
    // Binding it anew does not change which Brain it is, unless that one is gone.
    if (this.route && this.route !== route && !this.brainIn(routes)) this.brain = null
    this.route = route
    this.page = page
    this.#unpicked = unpicked
    this.#sawEnd = turn !== null
    this.turn = turn ?? (this.turn && { from: this.turn.from, to: this.turn.to ?? now })
  }

  override view(scene: Scene): ChatView {
    return { ...super.view(scene), unpicked: this.#unpicked }
  }

  override get isUnsettled(): boolean {
    return super.isUnsettled || (this.turn?.to ?? this.#endTold) !== this.#endTold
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

  /** After a miss the next browser is tried, since the last may have frozen its tab. */
  override wake(now: number): void {
    super.wake(now)
    this.sender = this.browsers[this.misses % this.browsers.length]
  }

  /** Judges the latest wake. `heard`: a Brain that may be this chat called during its latest turn. */
  settle(heard: boolean, now: number): void {
    const { wokenAt } = this
    if (wokenAt === null) {
      if (heard && this.turn && this.turn.from >= (this.wakes.at(-1) ?? 0)) this.misses = 0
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

  get isOrdered(): boolean {
    return this.wokenAt !== null && !this.#hasBegun()
  }

  #hasBegun(): boolean {
    return this.turn !== null && this.wokenAt !== null && this.turn.from >= this.wokenAt
  }
}
