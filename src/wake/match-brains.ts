import type { BrainView } from '../contract/overview.ts'
import type { ChatReport, ChatView, Turn } from '../contract/wake.ts'

/** A call that was on its way when the page stopped still belongs to that turn. */
const IN_FLIGHT_MS = 1000

type TimedChat = Pick<ChatReport, 'turn'> & Pick<ChatView, 'brain'>

function calledAfter({ lastContact }: BrainView, turn: Turn | null): boolean {
  return turn?.to != null && lastContact > turn.to + IN_FLIGHT_MS
}

function calledDuring(brain: BrainView, turn: Turn | null): boolean {
  return turn !== null && brain.lastContact >= turn.from && !calledAfter(brain, turn)
}

/** The Brains that a chat may be, going by its latest turn. Those whose own turn began within it are the likelier. */
export function suspectsOf(chat: TimedChat, chats: TimedChat[], brains: BrainView[]): BrainView[] {
  const heard = brains.filter((brain) => calledDuring(brain, chat.turn))
  const known = heard.filter(({ id }) => id === chat.brain)
  if (known.length > 0) return known
  // A Brain that calls when its supposed chat has stopped was matched wrongly, and is free again.
  const free = heard.filter(
    (brain) => !chats.some((other) => other.brain === brain.id && !calledAfter(brain, other.turn)),
  )
  const begun = free.filter(({ turnStartedAt }) => turnStartedAt >= (chat.turn?.from ?? 0))
  return begun.length > 0 || chat.brain !== null ? begun : free
}

/**
 * Nothing in a tool call names its tab, so chats and Brains of one route are matched by timing: a chat is the one
 * Brain that called during its turn, unless another chat has the same single suspect. Each match narrows the rest.
 * Sets `brain` in place, and returns the chats that changed.
 */
export function matchBrains<Chat extends TimedChat>(chats: Chat[], brains: BrainView[]): Set<Chat> {
  const changed = new Set<Chat>()
  for (let round = 0; round < chats.length; round++) {
    const sole = chats.map((chat) => {
      const suspects = suspectsOf(chat, chats, brains)
      return suspects.length === 1 ? suspects[0]?.id : undefined
    })
    const index = sole.findIndex((id, at) => id && id !== chats[at]?.brain && sole.indexOf(id) === sole.lastIndexOf(id))
    const [found, id] = [chats[index], sole[index]]
    if (!found || !id) break
    for (const chat of chats.filter((other) => other === found || other.brain === id)) {
      chat.brain = chat === found ? id : null
      changed.add(chat)
    }
  }
  return changed
}

/**
 * The Brain of another route that a chat is, if its latest turn shows one: no Brain of its own route called in it, and
 * exactly one other began and ended with it. A match that later calls disprove is given up.
 */
export function strayBrain(
  chat: TimedChat,
  chats: TimedChat[],
  ofRoute: BrainView[],
  others: BrainView[],
): string | null {
  const { turn } = chat
  if (turn?.to == null) return chat.brain
  if (chat.brain !== null)
    return others.some((one) => one.id === chat.brain && calledAfter(one, turn)) ? null : chat.brain
  if (suspectsOf(chat, chats, ofRoute).length > 0) return null
  const [sole, second] = suspectsOf(chat, chats, others).filter(({ turnStartedAt }) => turnStartedAt >= turn.from)
  return sole && !second ? sole.id : null
}
