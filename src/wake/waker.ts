import { EventEmitter } from 'node:events'
import type { Clock } from '../base/clock.ts'
import { Pacer } from '../base/pacer.ts'
import type { Brains } from '../brain/brains.ts'
import type { WakeConfig } from '../config/wake.ts'
import { refusal } from '../contract/advice.ts'
import type { RequestView, RouteView } from '../contract/overview.ts'
import type { ChatReport, ChatView, WakeState } from '../contract/wake.ts'
import { chatUrl } from '../contract/wake-text.ts'
import { PROBLEMS } from '../contract/words/problems.ts'
import type { ChatLinks } from './chat-links.ts'
import { fruitlessOnRoute, lineToWake } from './choice.ts'
import type { Channel, Line, Scene } from './line.ts'
import { Tabs } from './tabs.ts'
import { isOpen, type Wake, type WakeLog } from './wake-log.ts'

/** A burst of changes costs one look in this time. */
const BETWEEN_LOOKS_MS = 50
const RECHECK_MS = 1000
/** With nothing waiting, only an hourly limit can run out. */
const QUIET_RECHECK_MS = 60_000

interface WakerParts {
  brains: Pick<Brains, 'overview' | 'endTurn' | 'onChange'>
  cards: Channel & { remove(id: string): boolean }
  links: ChatLinks
  log: WakeLog
  clock: Clock
  limits(): WakeConfig['wake']
  whyUnreachable(): string | undefined
  onError(error: unknown): void
}

type State = Omit<WakeState, 'orders'> & { cards: ChatView[] }
const NOTHING: State = { routes: [], chats: [], cards: [] }

/** The open requests of a route that a chat which polled now would get. */
function needingBrain({ id, brains }: RouteView, open: RequestView[]): RequestView[] {
  const stalled = new Set(brains.filter(({ state }) => state === 'stalled').map(({ request }) => request))
  return open.filter((request) => request.route === id && (request.state === 'queued' || stalled.has(request.id)))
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
    this.#tabs = new Tabs(parts.links, parts.log, (brain) => {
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
    return scene.lines.map((line) => line.view({ ...scene, routes }))
  }

  /** Whether a wake has led to nothing since the route's last decision. */
  hasWokenInVain(id: string): boolean {
    const { log, clock } = this.#parts
    const route = this.routes.find((one) => one.id === id)
    return !!route && fruitlessOnRoute(route, log.all, clock.now()).some((wake) => !isOpen(wake))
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

  /** Ends a chat's back-off, so that it is woken at once if work waits. */
  resume(id: string): void {
    const line = this.#scene?.lines.find((one) => one.id === id)
    if (!line) throw refusal('not_found', PROBLEMS, (words) => [words.noChat])
    const { log } = this.#parts
    const counted = log.all.filter(({ route, forgiven }) => route === line.route && !forgiven)
    log.change(counted, { forgiven: 1 })
    this.refresh()
  }

  removeCard(id: string): void {
    if (!this.#parts.cards.remove(id)) throw refusal('not_found', PROBLEMS, (words) => [words.noChat])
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
    const { brains, cards, links, log, clock, limits, whyUnreachable } = this.#parts
    const { routes, open } = brains.overview()
    const scene: Scene = { routes, lines: [], limits: limits(), isReachable: !whyUnreachable(), now: clock.now() }
    this.#hasEndedTurn = false
    const [withCard, inTab] = [cards.follow(scene), this.#tabs.follow(scene)]
    // A card comes first where both would do, since it leaves the page alone.
    scene.lines = [...withCard, ...inTab]
    this.#scene = scene
    const hasJudged = this.#judgeWakes(scene, open)
    const waiting = new Map(routes.map((route) => [route, needingBrain(route, open)]))
    // A missed wake or an ended turn has changed the Brains' health since they were read.
    if (hasJudged || this.#hasEndedTurn) this.refreshSoon()
    for (const [route, requests] of this.#hasEndedTurn ? [] : waiting) {
      lineToWake(route, requests, log.all, scene)?.wake(scene.now)
    }
    this.state = {
      routes: [...waiting].map(([{ id }, requests]) => ({ id, waiting: requests.length })),
      chats: inTab.map((line) => line.view(scene)),
      cards: withCard.map((line) => {
        const address = links.chatOf(line.brain)
        return { ...line.view(scene), url: address && chatUrl(address) }
      }),
    }
    const isUnsettled = (line: Line): boolean => line.isUnsettled && routes.some(({ id }) => id === line.route)
    this.#pacer.within(open.length > 0 || scene.lines.some(isUnsettled) ? RECHECK_MS : QUIET_RECHECK_MS)
  }

  /** A host may accept a message and never run it, so only a call proves a wake. Says whether any was given up on. */
  #judgeWakes({ routes, lines, limits, now }: Scene, open: RequestView[]): boolean {
    const { log } = this.#parts
    // The clock may have been set back.
    log.change(
      log.all.filter(({ at }) => at > now),
      { at: now },
    )
    const contactOf = new Map(routes.flatMap(({ brains }) => brains.map(({ id, lastContact }) => [id, lastContact])))
    const hasCalled = ({ line, brain, at }: Wake): boolean =>
      (contactOf.get(brain ?? lines.find(({ id }) => id === line)?.brain ?? '') ?? 0) >= at
    const { called = [], silent = [] } = Object.groupBy(log.all.filter(isOpen), (wake) =>
      hasCalled(wake) ? 'called' : 'silent',
    )
    const missed = silent.filter(({ at }) => now >= at + limits.firstCallSeconds * 1000)
    log.change(called, { outcome: 'called' })
    log.change(missed, { outcome: 'missed' })
    // A chat that came, and found no work left, has done what it was woken for.
    const isIdle = (route: string): boolean => !open.some((request) => request.route === route)
    const needless = log.all.filter((wake) => !wake.forgiven && isIdle(wake.route) && hasCalled(wake))
    log.change(needless, { forgiven: 1 })
    return missed.length > 0
  }
}
