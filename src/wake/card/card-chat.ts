import { type BrainView, PAUSE_MS } from '../../contract/overview.ts'
import { type ChatStatus, type ChatView, ORDER_MS, type PageState } from '../../contract/wake.ts'
import { Chat, type Scene } from '../chat.ts'
import type { CardRecord, CardStore } from './store.ts'

/** A card that reloads, or that lost its call to a restart of the daemon, polls again within this. */
const RETURN_MS = 15_000

/** A chat as its cards know it. They see nothing of the page, so only its Brain's calls tell of its turns. */
export class CardChat extends Chat {
  readonly binding: string
  readonly hint: string | null
  /** Ends one of the polls that are being held, oldest first. */
  readonly polls = new Set<() => void>()
  seenAt: number
  /** When the model last showed a card. Its first wait follows. */
  shownAt = 0
  page: PageState = 'idle'
  readonly #store: CardStore
  #sentAt: number | null

  constructor({ id, binding, hint, awake, misses, sentAt }: CardRecord, store: CardStore, now: number) {
    super(id, { brain: null, misses })
    this.binding = binding
    this.hint = hint
    this.isOn = awake === 1
    this.seenAt = now
    this.#store = store
    this.#sentAt = sentAt
    if (sentAt !== null) this.wakes = [sentAt]
    // A wake that was sent just before a restart may yet be answered.
    if (sentAt !== null && now < sentAt + 2 * RETURN_MS) this.wokenAt = sentAt
  }

  get isOrdered(): boolean {
    return this.wokenAt !== null && this.wokenAt !== this.#sentAt
  }

  save(): void {
    this.#store.update({ id: this.id, awake: Number(this.isOn), misses: this.misses, sentAt: this.#sentAt })
  }

  switch(isOn: boolean): void {
    this.#store.update({ id: this.id, awake: Number(isOn), misses: 0, sentAt: this.#sentAt })
    this.isOn = isOn
    this.misses = 0
    if (this.isOrdered) this.wokenAt = null
  }

  /** Gives the wake that is due to one card, once. */
  take(): boolean {
    if (!this.isOrdered) return false
    this.#sentAt = this.wokenAt
    this.save()
    return true
  }

  /** The user's own wake keeps an automatic one from following it, and starts a stopped chat again. */
  noteClick(now: number): void {
    this.misses = 0
    this.wake(now)
    this.take()
  }

  noteRefusal(): void {
    if (this.wokenAt !== null && !this.isOrdered) this.#conclude(this.misses + 1)
  }

  /** Judges the latest wake. A host may accept a message and never run it, so only the Brain's call proves one. */
  settle(brain: BrainView | undefined, { limits, now }: Scene): void {
    const lastWake = this.wakes.at(-1) ?? 0
    const patience = this.isOrdered ? ORDER_MS : limits.firstCallSeconds * 1000
    if (brain && brain.lastContact >= lastWake) this.#conclude(0)
    else if (this.wokenAt !== null && now >= this.wokenAt + patience) this.#conclude(this.misses + 1)
    const isOpen = this.polls.size > 0 || this.wokenAt !== null || now < this.seenAt + RETURN_MS
    this.page = isOpen ? 'idle' : 'closed'
  }

  override get isUnsettled(): boolean {
    return super.isUnsettled || (this.page === 'idle' && this.polls.size === 0)
  }

  override status(scene: Scene): ChatStatus {
    if (this.brain !== null || this.page === 'closed') return super.status(scene)
    return scene.now < this.shownAt + scene.limits.firstCallSeconds * 1000 ? 'loading' : 'retired'
  }

  /**
   * A message is dropped while the model answers. It goes on answering for a moment after its last call, and a silent
   * one, which was never told to rest, may only be slow between two calls.
   */
  override isReady(scene: Scene): boolean {
    const brain = this.brainIn(scene.routes)
    const quietMs = Math.max(scene.limits.gapSeconds * 1000, brain?.state === 'silent' ? PAUSE_MS : 0)
    const quietFrom = (brain?.lastContact ?? 0) + quietMs
    return this.polls.size > 0 && scene.now >= quietFrom && super.isReady(scene)
  }

  override view(scene: Scene): ChatView {
    return { ...super.view(scene), isCard: true }
  }

  #conclude(misses: number): void {
    this.wokenAt = null
    if (misses === this.misses) return
    this.misses = misses
    this.save()
  }
}
