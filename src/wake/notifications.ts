import type { Clock } from '../base/clock.ts'
import { Pacer } from '../base/pacer.ts'
import type { Brains } from '../brain/brains.ts'
import type { RequestView, RouteView } from '../contract/overview.ts'
import type { WaitReason } from '../contract/request.ts'
import type { ChatView } from '../contract/wake.ts'
import { askingChat, askingText, comingWake } from '../contract/wake-text.ts'
import { ACCESS } from '../contract/words/access.ts'
import type { Notice } from './desktop.ts'

/** A need must be seen by two checks in a row, so that a moment between two polls bothers nobody. */
const CHECK_MS = 2000
/** A need that nobody has met is told again after this. */
const REPEAT_MS = 900_000
/** A route whose chat keeps coming and going is told of at most this often. */
const GAP_MS = 60_000

const TITLES: Partial<Record<WaitReason, string>> = {
  no_brain: 'DSH needs a ChatGPT chat',
  resting: 'A ChatGPT chat needs a nudge',
  journal: 'dsh-fusion cannot write its journal',
  stalled: 'A ChatGPT chat has gone quiet',
}

interface NudgeParts {
  brains: Pick<Brains, 'overview' | 'onChange'>
  clock: Clock
  isEnabled(): boolean
  chats(): ChatView[]
  whyUnreachable(): string | undefined
  show(notice: Notice): void
  onError(error: unknown): void
}

/** What one route needs of the user. Undefined when it needs nothing, as when a chat is about to be woken. */
function noticeOf(
  { brains }: RouteView,
  open: RequestView[],
  chats: ChatView[],
  unreachable: string | undefined,
): Notice | undefined {
  if (open.length === 0) return undefined
  if (unreachable) return { title: ACCESS.en.unreachable, body: `${unreachable} See \`dsh-fusion status\`.` }
  const asking = askingChat(chats, brains)
  if (asking) return { title: 'ChatGPT asks you something', body: askingText(asking) }
  const waiting = open.find((request) => request.waiting && TITLES[request.waiting.reason])?.waiting
  const title = waiting && TITLES[waiting.reason]
  if (!title) return undefined
  if (waiting.reason !== 'journal' && comingWake(chats, waiting.reason)) return undefined
  return { title, body: waiting.message }
}

/** The last channel: tells the user when work waits for a chat that only they can move. Returns a function that stops it. */
export function watchForNudges(parts: NudgeParts): () => void {
  const { brains, clock, isEnabled, chats, whyUnreachable, show, onError } = parts
  const told = new Map<string, { at: number; lastContact: number }>()
  let needy = new Set<string>()

  function check(): void {
    const { routes, open } = brains.overview()
    const now = clock.now()
    const unreachable = open.length > 0 ? whyUnreachable() : undefined
    const before = needy
    needy = new Set()
    for (const route of routes) {
      const isOwn = (item: { route: string }): boolean => item.route === route.id
      const notice = noticeOf(route, open.filter(isOwn), chats().filter(isOwn), unreachable)
      if (!notice) continue
      needy.add(route.id)
      const lastContact = Math.max(0, ...route.brains.map((brain) => brain.lastContact))
      const last = told.get(route.id)
      const quietUntil = last ? last.at + (last.lastContact === lastContact ? REPEAT_MS : GAP_MS) : 0
      if (!before.has(route.id) || now < quietUntil) continue
      told.set(route.id, { at: now, lastContact })
      show(notice)
    }
    if (open.length > 0) checkSoon()
  }

  const pacer = new Pacer(clock, () => {
    try {
      check()
    } catch (error) {
      onError(error)
    }
  })
  function checkSoon(): void {
    if (isEnabled()) pacer.within(CHECK_MS)
  }
  const stop = brains.onChange(checkSoon)
  // Requests may be open from before a restart.
  checkSoon()
  return () => {
    stop()
    pacer.cancel()
  }
}
