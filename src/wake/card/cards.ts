import type { Clock } from '../../base/clock.ts'
import { codeOf, digest, randomCode } from '../../base/codes.ts'
import type { Brains } from '../../brain/brains.ts'
import type { Route } from '../../config/routes.ts'
import type { Channel, Scene } from '../chat.ts'
import { CardChat } from './card-chat.ts'
import type { CardRecord, CardStore } from './store.ts'

/** A closed chat that has not called for this long is not worth asking the user to open. */
const FORGET_MS = 86_400_000

interface CardsParts {
  store: CardStore
  brains: Pick<Brains, 'idOfChat'>
  clock: Clock
  routes(): Route[]
}

const bindingOf = ({ bindingKey }: Route): string => digest(`card ${bindingKey}`)

/** The card as a channel: the chats whose cards are open, or are switched on. */
export class Cards implements Channel {
  readonly #parts: CardsParts
  readonly #chats = new Map<string, CardChat>()

  constructor(parts: CardsParts) {
    this.#parts = parts
    for (const record of parts.store.awake()) this.#chatOf(record)
  }

  get isInUse(): boolean {
    return this.#chats.size > 0
  }

  /** Returns a new card's key. Where the host does not name its chats, each card counts as a chat of its own. */
  issue(route: Route, hint: string | null): string {
    const { store, clock } = this.#parts
    const binding = bindingOf(route)
    const key = store.issue({ id: codeOf(`${binding} ${hint ?? randomCode(20)}`, 12), binding, hint })
    const chat = this.find(key)
    if (chat) chat.shownAt = clock.now()
    return key
  }

  find(key: string): CardChat | undefined {
    const record = this.#parts.store.find(key)
    return record && this.#routeOf(record) && this.#chatOf(record)
  }

  follow(scene: Scene): CardChat[] {
    for (const chat of this.#chats.values()) {
      const route = this.#routeOf(chat)
      chat.route = route?.id ?? ''
      chat.brain = this.#parts.brains.idOfChat(chat.route, chat.hint)
      const brain = chat.brainIn(scene.routes)
      chat.settle(brain, scene)
      const isWanted = chat.isOn && brain && scene.now < brain.lastContact + FORGET_MS
      if (!route || (chat.page === 'closed' && !isWanted)) this.#chats.delete(chat.id)
    }
    return [...this.#chats.values()]
  }

  #routeOf({ binding }: { binding: string }): Route | undefined {
    return this.#parts.routes().find((route) => bindingOf(route) === binding)
  }

  #chatOf(record: CardRecord): CardChat {
    const chat = this.#chats.get(record.id) ?? new CardChat(record, this.#parts.store, this.#parts.clock.now())
    this.#chats.set(chat.id, chat)
    return chat
  }
}
