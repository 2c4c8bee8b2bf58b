import type { App } from '@modelcontextprotocol/ext-apps'
import { type CardEvent, type CardReply, type CardView, POLL_CARD, SWITCH_CARD } from '../../../contract/wake-card.ts'

/** Built in, so the daemon cannot choose what is said in the user's name. */
declare const WAKE_MESSAGE: string

const RETRY_MS = { first: 500, most: 10_000 }
/** Whatever the daemon answers, the card neither spins nor floods its chat. */
const LEAST_POLL_MS = 250
const LEAST_GAP_MS = 1000

export interface CardState {
  link: 'connecting' | 'connected' | 'offline' | 'ended'
  view?: CardView
  /** How far the daemon's clock is ahead. */
  skew: number
  trouble?: 'refused' | 'unsaved'
}

const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms))

/** The card's dealings with the daemon and with its chat, which both go through the host. */
export class Link {
  state: CardState = { link: 'connecting', skew: 0 }
  readonly #app: App
  readonly #onChange: () => void
  #key: unknown
  #sentAt = Number.NEGATIVE_INFINITY
  #clickedAt = Number.NEGATIVE_INFINITY

  constructor(app: App, onChange: () => void) {
    this.#app = app
    this.#onChange = onChange
  }

  /** Polls for as long as the key opens anything. A host may give the result that holds it more than once. */
  async start(key: unknown): Promise<void> {
    if (this.#key) return
    this.#key = key
    this.#set({ link: key ? 'connecting' : 'ended' })
    let retryMs = RETRY_MS.first
    while (this.state.link !== 'ended') {
      try {
        await this.#poll()
        retryMs = RETRY_MS.first
      } catch {
        this.#set({ link: 'offline' })
        await pause(retryMs)
        retryMs = Math.min(2 * retryMs, RETRY_MS.most)
      }
    }
  }

  async switch(awake: boolean): Promise<void> {
    const trouble = await this.#call(SWITCH_CARD, { awake }).then(
      () => undefined,
      () => 'unsaved' as const,
    )
    this.#set({ trouble })
  }

  /** Sends at once, while the host still counts the click. The daemon need not be there. A double click is one. */
  async wakeNow(): Promise<void> {
    if (performance.now() < this.#clickedAt + LEAST_GAP_MS) return
    this.#clickedAt = performance.now()
    await this.#send(this.#tell('clicked'))
  }

  async #poll(): Promise<void> {
    await this.#untilNeeded()
    const began = performance.now()
    const seen = this.state.link === 'connected' ? JSON.stringify(this.state.view) : undefined
    const { view, pauseMs = 0 } = await this.#call(POLL_CARD, { seen })
    if (view?.due && view.awake) {
      const earlyMs = this.#sentAt + LEAST_GAP_MS - performance.now()
      if (earlyMs > 0) await pause(earlyMs)
      if ((await this.#call(POLL_CARD, { event: 'take' })).send) await this.#send()
    }
    const restMs = Math.max(pauseMs, began + LEAST_POLL_MS - performance.now())
    if (restMs > 0) await pause(restMs)
  }

  /** A card that is switched off and out of sight has nothing to poll for, and tunnels count calls. */
  async #untilNeeded(): Promise<void> {
    if (!document.hidden || this.state.view?.awake !== false) return
    await new Promise((resolve) => document.addEventListener('visibilitychange', resolve, { once: true }))
  }

  async #send(told?: Promise<unknown>): Promise<void> {
    this.#sentAt = performance.now()
    const { isError } = await this.#app
      .sendMessage({ role: 'user', content: [{ type: 'text', text: WAKE_MESSAGE }] })
      .catch(() => ({ isError: true }))
    this.#set({ trouble: isError ? 'refused' : undefined })
    await told
    if (isError) await this.#tell('refused')
  }

  /** The daemon finds out by itself, only later, what became of a wake. */
  #tell(event: CardEvent): Promise<unknown> {
    return this.#call(POLL_CARD, { event }).catch(() => undefined)
  }

  async #call(name: string, input: object): Promise<CardReply> {
    const { content, isError } = await this.#app.callServerTool({ name, arguments: { key: this.#key, ...input } })
    if (isError || content[0]?.type !== 'text') throw new Error('The call was not taken.')
    const reply: CardReply = JSON.parse(content[0].text)
    const { view, now } = reply
    this.#set(view ? { link: 'connected', view, skew: now - Date.now() } : { link: 'ended' })
    if (view?.status === 'running' && this.state.trouble === 'refused') this.#set({ trouble: undefined })
    return reply
  }

  #set(change: Partial<CardState>): void {
    this.state = { ...this.state, ...change }
    this.#onChange()
  }
}
