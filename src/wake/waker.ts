import { EventEmitter } from 'node:events'
import { LRUCache } from 'lru-cache'
import type { Clock } from '../base/clock.ts'
import { FusionError } from '../base/errors.ts'
import { Pacer } from '../base/pacer.ts'
import type { Brains } from '../brain/brains.ts'
import { LIMITS } from '../config/limits.ts'
import type { WakeConfig } from '../config/wake.ts'
import type { BrainView, RequestView, RouteView } from '../contract/overview.ts'
import type { ChatReport, WakeState } from '../contract/wake.ts'
import { Chat, missedEnd } from './chat.ts'
import type { ChatLinks } from './chat-links.ts'
import { matchBrains, suspectsOf } from './match-brains.ts'

/** Lets a Brain that has just submitted reach its next poll before anyone is woken in its place. */
const AFTER_CHANGE_MS = 150
const RECHECK_MS = 1000
/** With nothing waiting, only an hourly limit can run out. */
const QUIET_RECHECK_MS = 60_000

interface WakerParts {
  brains: Pick<Brains, 'overview' | 'endTurn' | 'onChange'>
  links: ChatLinks
  clock: Clock
  limits(): WakeConfig['wake']
  /** While ChatGPT cannot reach the daemon, every wake would be a miss. */
  isReachable(): boolean
  onError(error: unknown): void
}

function needsBrain({ state, waiting }: RequestView): boolean {
  return state === 'queued' || waiting?.reason === 'stalled'
}

/** The chat that holds a waiting claim, else a waiting session, else the more reliable, else the last one used. */
function preferred(chats: Chat[], route: RouteView, waiting: RequestView[]): Chat | undefined {
  const hold = (chat: Chat): number => {
    const brain = chat.brainIn(route)
    if (waiting.some(({ id }) => id === brain?.request)) return 2
    return waiting.some(({ session }) => brain?.sessions.includes(session)) ? 1 : 0
  }
  const contact = (chat: Chat): number => chat.brainIn(route)?.lastContact ?? 0
  return chats.toSorted((a, b) => hold(b) - hold(a) || a.misses - b.misses || contact(b) - contact(a))[0]
}

/** The Brains whose turns are over now that `chat`'s is. Unmatched chats prove that only together, once all have ended. */
function endedWith(chat: Chat, chats: Chat[], { brains }: RouteView, now: number): BrainView[] {
  if (chat.brain !== null) return brains.filter(({ id }) => id === chat.brain)
  const group = chats.filter((other) => other.brain === null && suspectsOf(other, chats, brains).length > 0)
  const suspects = new Set(group.flatMap((other) => suspectsOf(other, chats, brains)))
  const isProven = suspects.size <= group.length && group.every((other) => other.endedAt(now) !== undefined)
  return isProven ? [...suspects] : []
}

/**
 * Decides which bound chat to wake, and when. The extension only reports pages and carries out orders, so its service
 * worker has no state to lose. Nothing here runs unless an extension is connected.
 */
export class Waker extends EventEmitter<{ change: [] }> {
  readonly #parts: WakerParts
  readonly #pacer: Pacer
  readonly #browsers = new Map<string, { streams: number; reports: ChatReport[] }>()
  /** Outlives a chat's binding and its browser's connection, so that neither resets its limits. */
  readonly #chats = new LRUCache<string, Chat>({ max: LIMITS.brains })
  #stopListening: (() => void) | undefined
  state: WakeState = { routes: [], chats: [], orders: [] }

  constructor(parts: WakerParts) {
    super()
    this.#parts = parts
    this.#pacer = new Pacer(parts.clock, () => this.refresh())
  }

  isConnected(browser: string): boolean {
    return this.#browsers.has(browser)
  }

  /** Returns a function to call when that connection ends. */
  connect(id: string): () => void {
    const browser = this.#browsers.get(id) ?? { streams: 0, reports: [] }
    browser.streams++
    this.#browsers.set(id, browser)
    this.#stopListening ??= this.#parts.brains.onChange(() => this.#pacer.within(AFTER_CHANGE_MS))
    this.refresh()
    return () => {
      if (--browser.streams === 0) this.#browsers.delete(id)
      if (this.#browsers.size > 0) this.#pacer.within(0)
      else this.stop()
    }
  }

  report(id: string, reports: ChatReport[]): void {
    const browser = this.#browsers.get(id)
    if (!browser) throw new FusionError('conflict', 'Open /wake/live before reporting chats.')
    browser.reports = reports
    this.#pacer.within(0)
  }

  /** Lets a stopped chat be woken again. */
  resume(id: string): void {
    const chat = this.#chats.get(id)
    if (!chat) throw new FusionError('not_found', 'No connected browser has bound that chat.')
    chat.misses = 0
    this.#parts.links.set(id, chat)
    this.refresh()
  }

  /** Looks at everything now, and tells the listeners. */
  refresh(): void {
    try {
      if (this.#browsers.size > 0) this.#pass()
    } catch (error) {
      this.#parts.onError(error)
      this.#pacer.within(RECHECK_MS * 10)
    }
    this.emit('change')
  }

  stop(): void {
    this.#pacer.cancel()
    this.#stopListening?.()
    this.#stopListening = undefined
    this.state = { routes: [], chats: [], orders: [] }
    this.emit('change')
  }

  #pass(): void {
    const { brains, clock, limits } = this.#parts
    const now = clock.now()
    const chats = this.#boundChats(now)
    const { routes, open } = brains.overview()
    const waiting = Map.groupBy(open.filter(needsBrain), ({ route }) => route)
    for (const route of routes) {
      const own = chats.filter((chat) => chat.route === route.id)
      // An ended turn changes the Brains, and that change brings the next pass.
      if (!this.#follow(own, route, now)) this.#wakeOne(own, route, waiting.get(route.id) ?? [], now)
    }
    const routeOf = new Map(routes.map((route) => [route.id, route]))
    this.state = {
      routes: routes.map(({ id }) => ({ id, waiting: waiting.get(id)?.length ?? 0 })),
      chats: chats.map((chat) => {
        const { id, route, brain } = chat
        return { id, route, brain, status: chat.status(routeOf.get(route), limits(), now) }
      }),
      orders: chats.filter((chat) => chat.isOrdered).map(({ id, wokenAt }) => ({ chat: id, at: wokenAt ?? 0 })),
    }
    const isLively = open.length > 0 || chats.some((chat) => routeOf.has(chat.route) && chat.isUnsettled)
    this.#pacer.within(isLively ? RECHECK_MS : QUIET_RECHECK_MS)
  }

  #boundChats(now: number): Chat[] {
    const reports = new Map<string, ChatReport>()
    for (const report of [...this.#browsers.values()].flatMap((browser) => browser.reports)) {
      if (!reports.has(report.id) || report.page !== 'closed') reports.set(report.id, report)
    }
    return [...reports.values()].map((report) => {
      const { id } = report
      const chat = this.#chats.get(id) ?? new Chat(id, this.#parts.links.get(id) ?? { brain: null, misses: 0 })
      this.#chats.set(id, chat)
      chat.update(report, now)
      return chat
    })
  }

  /** Learns what it can from the chats' turns. Returns whether it ended a Brain's turn. */
  #follow(chats: Chat[], route: RouteView, now: number): boolean {
    const { brains, links } = this.#parts
    const matched = matchBrains(chats, route.brains)
    let ended = false
    for (const chat of chats) {
      const { misses } = chat
      chat.settle(suspectsOf(chat, chats, route.brains).length > 0, now)
      if (matched.has(chat) || chat.misses !== misses) links.set(chat.id, chat)
      const end = chat.takeEnd(matched.has(chat), now)
      if (end === undefined) continue
      for (const brain of endedWith(chat, chats, route, now).filter((brain) => missedEnd(brain, end))) {
        brains.endTurn(brain.id)
        this.#pacer.within(AFTER_CHANGE_MS)
        ended = true
      }
    }
    return ended
  }

  /** One wake at a time on a route: that spares turns, and leaves no doubt about which Brain answered it. */
  #wakeOne(chats: Chat[], route: RouteView, waiting: RequestView[], now: number): void {
    if (waiting.length === 0 || route.brains.some(({ state }) => state === 'polling')) return
    const limits = this.#parts.limits()
    const byStatus = Map.groupBy(chats, (chat) => chat.status(route, limits, now))
    if (byStatus.has('waking')) return
    const ready = byStatus.get('idle')?.filter((chat) => chat.isPastGap(limits, now)) ?? []
    if (ready.length > 0 && this.#parts.isReachable()) preferred(ready, route, waiting)?.wake(now)
  }
}
