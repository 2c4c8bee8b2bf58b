import type { PageState, Turn } from '../../src/contract/wake.ts'
import type { Sight } from './page.ts'

/** The page's buttons follow its state late, and the stop button may blink out between two parts of one turn. */
const BUTTON_MS = 700
const LOAD_MS = 8000
/** A chat that has just been drawn may yet get its saved draft, or be replaced by the next. */
const SETTLE_MS = 2000
/** After a key or a click, more may follow. */
const PAUSE_MS = 2000
/** After this long, a field that has the focus was only left that way. */
const AWAY_MS = 60_000

/** Works out, from what the page has shown over time, whether it may be typed into. */
export class TabState {
  /** The chat in the address. */
  chat: string | null
  turn: Turn | null = null
  /** The page changes its address first and its view later, so a view belongs to the address that it appeared under. */
  #view: { mark: Element | undefined; chat: string | null } = { mark: undefined, chat: null }
  /** A turn may end while the user is in another chat. The daemon hears of that when they come back. */
  readonly #leftTurns = new Map<string | null, Turn>()
  #changedAt: number
  #hadComposer = false
  #touchedAt = Number.NEGATIVE_INFINITY
  #liveSince: number | null = null
  #stoppedAt: number | null = null
  #nextLook = Number.POSITIVE_INFINITY

  constructor(chat: string | null, now: number) {
    this.chat = chat
    this.#changedAt = now
  }

  /** When time alone may change the latest state. */
  get nextLook(): number {
    return this.#nextLook
  }

  touch(now: number): void {
    this.#touchedAt = now
  }

  /** While `isWaking`, the text, the focus and the buttons are the extension's own doing. */
  see(sight: Sight, chat: string | null, isWaking: boolean, now: number): PageState {
    this.#nextLook = Number.POSITIVE_INFINITY
    const isWithin = (since: number, ms: number): boolean => {
      if (now < since + ms) this.#nextLook = Math.min(this.#nextLook, since + ms)
      return now < since + ms
    }
    this.#followView(sight, chat, now)
    const isOwnView = this.#view.chat === chat
    if (isOwnView) this.#followTurn(sight, now, isWithin)

    if (sight.hasDialog) return 'dialog'
    if (!sight.composer) return isWithin(this.#changedAt, LOAD_MS) ? 'loading' : 'no_composer'
    if (!isOwnView) return isWithin(this.#changedAt, LOAD_MS) ? 'loading' : 'no_view'
    if (this.turn?.to === null) return 'running'
    if (isWaking) return 'idle'
    if (sight.isFilled || sight.otherField === 'filled') return 'draft'
    if (isWithin(this.#changedAt, SETTLE_MS)) return 'loading'
    if (isWithin(this.#touchedAt, sight.otherField ? AWAY_MS : PAUSE_MS)) return 'in_use'
    return this.#liveSince === null ? 'idle' : 'loading'
  }

  #followView({ mark, composer }: Sight, chat: string | null, now: number): void {
    const isNewView = mark !== undefined && mark !== this.#view.mark
    if (isNewView || chat !== this.chat || Boolean(composer) !== this.#hadComposer) this.#changedAt = now
    // A new chat gets its address during its first turn.
    const isNamed = this.chat === null && this.#view.chat === null && this.turn?.to === null
    if (chat !== this.chat && !isNamed) {
      if (this.chat && this.turn) this.#leftTurns.set(this.chat, this.turn)
      this.turn = this.#leftTurns.get(chat) ?? null
      this.#stoppedAt = null
      this.#liveSince = null
    }
    if (isNewView || isNamed) this.#view = { mark: mark ?? this.#view.mark, chat }
    this.chat = chat
    this.#hadComposer = Boolean(composer)
  }

  #followTurn(sight: Sight, now: number, isWithin: (since: number, ms: number) => boolean): void {
    // There is nothing to send from an empty composer, so a button that stays live in that place stops a turn.
    this.#liveSince = sight.send && !sight.isFilled ? (this.#liveSince ?? now) : null
    const isRunning = sight.hasStop || (this.#liveSince !== null && !isWithin(this.#liveSince, BUTTON_MS))
    if (isRunning && this.turn?.to !== null) this.turn = { from: this.#liveSince ?? now, to: null }
    // A turn that waits for an approval is not over.
    const hasStopped = this.turn?.to === null && !isRunning && !sight.hasDialog && sight.composer
    this.#stoppedAt = hasStopped ? (this.#stoppedAt ?? now) : null
    if (this.turn && this.#stoppedAt !== null && !isWithin(this.#stoppedAt, BUTTON_MS))
      this.turn = { ...this.turn, to: this.#stoppedAt }
  }
}
