import { EventEmitter } from 'node:events'
import type { Clock } from '../base/clock.ts'
import { Pacer } from '../base/pacer.ts'
import type { Brains } from '../brain/brains.ts'
import type { WakeConfig } from '../config/wake.ts'
import { refusal } from '../contract/advice.ts'
import { isListening, type RequestView, type RouteView } from '../contract/overview.ts'
import type { ChatReport, ChatView, WakeState } from '../contract/wake.ts'
import { PROBLEMS } from '../contract/words/problems.ts'
import type { Channel, Chat, Scene } from './chat.ts'
import type { ChatLinks } from './chat-links.ts'
import { Tabs } from './tabs.ts'

/** A burst of changes costs one look in this time. */
const BETWEEN_LOOKS_MS = 150
const RECHECK_MS = 1000
/** With nothing waiting, only an hourly limit can run out. */
const QUIET_RECHECK_MS = 60_000

interface WakerParts {
  brains: Pick<Brains, 'overview' | 'endTurn' | 'onChange'>
  cards: Channel
  links: ChatLinks
  clock: Clock
  limits(): WakeConfig['wake']
  whyUnreachable(): string | undefined
  onError(error: unknown): void
}

type State = Omit<WakeState, 'orders'> & { cards: ChatView[] }
const NOTHING: State = { routes: [], chats: [], cards: [] }

function needsBrain({ state, waiting }: RequestView): boolean {
  return state === 'queued' || waiting?.reason === 'stalled'
}

/** The chat that holds a waiting claim, else a waiting session, else the more reliable, else the last one used. */
function preferred(chats: Chat[], route: RouteView, waiting: RequestView[]): Chat | undefined {
  const hold = (chat: Chat): number => {
    const brain = chat.brainIn([route])
    if (waiting.some(({ id }) => id === brain?.request)) return 2
    return waiting.some(({ session }) => brain?.sessions.includes(session)) ? 1 : 0
  }
  const contact = (chat: Chat): number => chat.brainIn([route])?.lastContact ?? 0
  return chats.toSorted((a, b) => hold(b) - hold(a) || a.misses - b.misses || contact(b) - contact(a))[0]
}

/** One wake at a time on a route: that spares turns, and leaves no doubt about which Brain answered it. */
function wakeOne(route: RouteView, waiting: RequestView[], scene: Scene): void {
  if (waiting.length === 0 || route.brains.some(isListening)) return
  const chats = scene.chats.filter((chat) => chat.route === route.id)
  const byStatus = Map.groupBy(chats, (chat) => chat.status(scene))
  if (byStatus.has('waking')) return
  const ready = byStatus.get('idle')?.filter((chat) => chat.isReady(scene)) ?? []
  preferred(ready, route, waiting)?.wake(scene.now)
}

/** Decides which chat to wake, when, and by which channel. Nothing here runs unless a channel is in use. */
export class Waker extends EventEmitter<{ change: [] }> {
  /** What the latest look showed. */
  state = NOTHING
  readonly #parts: WakerParts
  readonly #pacer: Pacer
  readonly #tabs: Tabs
  readonly #stopListening: () => void
  #scene: Scene | undefined
  #hasEndedTurn = false
  #isStopped = false

  constructor(parts: WakerParts) {
    super()
    this.#parts = parts
    this.#pacer = new Pacer(parts.clock, () => this.refresh())
    this.#tabs = new Tabs(parts.links, (brain) => {
      parts.brains.endTurn(brain)
      this.#hasEndedTurn = true
    })
    this.#stopListening = parts.brains.onChange(() => this.refreshSoon())
  }

  /** The chats of both channels. */
  get views(): ChatView[] {
    return [...this.state.chats, ...this.state.cards]
  }

  get routes(): RouteView[] {
    return this.#scene?.routes ?? []
  }

  /** `views`, given that a Brain has fallen silent. The queue knows that before the next look does. */
  viewsIfSilent(brain: string | null): ChatView[] {
    const scene = this.#scene
    if (!scene) return []
    const routes = scene.routes.map((route) => ({
      ...route,
      brains: route.brains.map((one) => (one.id === brain ? { ...one, state: 'silent' as const } : one)),
    }))
    return scene.chats.map((chat) => chat.view({ ...scene, routes }))
  }

  /** What one browser's extension is told. */
  stateFor(browser: string): WakeState {
    const { routes, chats } = this.state
    return { routes, chats, orders: this.#tabs.ordersFor(browser) }
  }

  isConnected(browser: string): boolean {
    return this.#tabs.isConnected(browser)
  }

  /** Returns a function to call when that connection ends. */
  connect(browser: string): () => void {
    const disconnect = this.#tabs.connect(browser)
    this.refresh()
    return () => {
      disconnect()
      this.refresh()
    }
  }

  report(browser: string, reports: ChatReport[]): void {
    this.#tabs.report(browser, reports)
    this.#pacer.within(0)
  }

  /** Lets a stopped chat be woken again. */
  resume(id: string): void {
    const chat = this.#scene?.chats.find((one) => one.id === id)
    if (!chat) throw refusal('not_found', PROBLEMS, (words) => [words.noChat])
    chat.misses = 0
    chat.save()
    this.refresh()
  }

  refreshSoon(): void {
    const sinceLook = Math.abs(this.#parts.clock.now() - (this.#scene?.now ?? 0))
    if (this.#isInUse) this.#pacer.within(Math.max(0, BETWEEN_LOOKS_MS - sinceLook))
  }

  /** Looks at everything now, and tells the listeners. */
  refresh(): void {
    try {
      if (this.#isInUse) this.#pass()
      else {
        this.state = NOTHING
        this.#scene = undefined
      }
    } catch (error) {
      this.#parts.onError(error)
      this.#pacer.within(RECHECK_MS * 10)
    }
    this.emit('change')
  }

  stop(): void {
    this.#isStopped = true
    this.#pacer.cancel()
    this.#stopListening()
    this.refresh()
  }

  get #isInUse(): boolean {
    return !this.#isStopped && (this.#tabs.isInUse || this.#parts.cards.isInUse)
  }

  #pass(): void {
    const { brains, cards, clock, limits, whyUnreachable } = this.#parts
    const { routes, open } = brains.overview()
    const scene: Scene = { routes, chats: [], limits: limits(), isReachable: !whyUnreachable(), now: clock.now() }
    this.#hasEndedTurn = false
    const [withCard, inTab] = [cards.follow(scene), this.#tabs.follow(scene)]
    // A card comes first where both would do, since it leaves the page alone.
    scene.chats = [...withCard, ...inTab]
    this.#scene = scene
    const waiting = Map.groupBy(open.filter(needsBrain), ({ route }) => route)
    // An ended turn has changed the Brains since they were read.
    if (this.#hasEndedTurn) this.refreshSoon()
    else for (const route of routes) wakeOne(route, waiting.get(route.id) ?? [], scene)
    this.state = {
      routes: routes.map(({ id }) => ({ id, waiting: waiting.get(id)?.length ?? 0 })),
      chats: inTab.map((chat) => chat.view(scene)),
      cards: withCard.map((chat) => chat.view(scene)),
    }
    const isUnsettled = (chat: Chat): boolean => chat.isUnsettled && routes.some(({ id }) => id === chat.route)
    this.#pacer.within(open.length > 0 || scene.chats.some(isUnsettled) ? RECHECK_MS : QUIET_RECHECK_MS)
  }
}
