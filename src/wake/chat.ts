import type { WakeConfig } from '../config/wake.ts'
import type { BrainView, RouteView } from '../contract/overview.ts'
import type { ChatStatus, ChatView, PageState } from '../contract/wake.ts'
import type { ChatLink } from './chat-links.ts'

const HOUR_MS = 3_600_000
const AT_WORK: BrainView['state'][] = ['polling', 'between', 'reading', 'thinking']

/** How things stand at one moment. */
export interface Scene {
  routes: RouteView[]
  /** The chats of every channel. One that has both a card and a bound tab is there twice, with the same Brain. */
  chats: Chat[]
  limits: WakeConfig['wake']
  /** While ChatGPT cannot reach the daemon, every wake would be a miss. */
  isReachable: boolean
  now: number
}

/** A way to send chats the wake message. */
export interface Channel {
  readonly isInUse: boolean
  /** Brings its chats up to date, judges their latest wakes, and returns them. */
  follow(scene: Scene): Chat[]
}

/** A chat that one channel can wake: which Brain it is, the wakes that it has had, and the limits on them. */
export abstract class Chat implements ChatLink {
  readonly id: string
  route = ''
  brain: string | null
  misses: number
  /** Whether the user lets this channel wake it. */
  isOn = true
  /** The time of the wake that has brought no poll yet. */
  wokenAt: number | null = null
  protected wakes: number[] = []
  abstract page: PageState
  /** Whether the channel has yet to act on the latest wake. */
  abstract readonly isOrdered: boolean

  constructor(id: string, { brain, misses }: ChatLink) {
    this.id = id
    this.brain = brain
    this.misses = misses
  }

  abstract save(): void

  /** Whether time alone will change something. */
  get isUnsettled(): boolean {
    return this.wokenAt !== null
  }

  brainIn(routes: RouteView[]): BrainView | undefined {
    return routes.flatMap(({ brains }) => brains).find(({ id }) => id === this.brain)
  }

  wake(now: number): void {
    this.wokenAt = now
    this.wakes = [...this.wakes.filter((at) => at > now - HOUR_MS), now]
  }

  status(scene: Scene): ChatStatus {
    const { routes, limits, now } = scene
    const route = routes.find(({ id }) => id === this.route)
    if (!route) return 'no_route'
    const isExpected = this.wokenAt !== null && now < this.wokenAt + limits.firstCallSeconds * 1000
    if (isExpected && (this.page === 'idle' || this.page === 'running')) return 'waking'
    if (this.page !== 'idle') return this.page
    const brain = this.brainIn([route])
    if (this.brain !== null && !brain) return this.brainIn(routes) ? 'wrong_route' : 'retired'
    const busy = this.#inEachChannel(scene).find(({ page }) => page === 'running' || page === 'dialog')
    if (busy) return busy.page
    // The Brain's state counts too, so a page that hides its turn from the selectors is still not interrupted.
    if (brain && AT_WORK.includes(brain.state)) return 'running'
    if (!this.isOn) return 'off'
    if (!scene.isReachable) return 'unreachable'
    if (this.misses >= limits.maxMisses) return 'stopped'
    return this.#wakesInHour(scene).length >= limits.maxPerHour ? 'limited' : 'idle'
  }

  /** Whether an idle chat may be woken at this moment. */
  isReady(scene: Scene): boolean {
    const latest = Math.max(...this.#inEachChannel(scene).flatMap(({ wakes }) => wakes))
    return scene.now >= latest + scene.limits.gapSeconds * 1000 * 2 ** this.misses
  }

  view(scene: Scene): ChatView {
    return { id: this.id, route: this.route, brain: this.brain, status: this.status(scene) }
  }

  #inEachChannel({ chats }: Scene): Chat[] {
    return chats.filter((chat) => chat === this || (chat.brain !== null && chat.brain === this.brain))
  }

  /** Wakes count against the chat, whichever channel sent them. Misses count against one, so that the other is tried. */
  #wakesInHour(scene: Scene): number[] {
    return this.#inEachChannel(scene).flatMap(({ wakes }) => wakes.filter((at) => at > scene.now - HOUR_MS))
  }
}
