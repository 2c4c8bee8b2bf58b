import { whyUnreachable } from '../../contract/access.ts'
import type { DashboardState } from '../../contract/dashboard.ts'
import type { RequestView } from '../../contract/overview.ts'
import type { WaitReason } from '../../contract/request.ts'
import { askingChat, askingText, comingWake } from '../../contract/wake-text.ts'
import { ACCESS } from '../../contract/words/access.ts'
import { plural } from './format.ts'
import { language } from './language.ts'
import type { Tone } from './pill.tsx'

export interface Headline {
  tone: Tone
  title: string
  text: string
  /** Which message would help: the wake message, or a route's starting message. */
  offer?: { route?: string }
}

const FAILURE_NEWS_MS = 600_000

/** From the most to the least in need of the user. */
export const REASONS: Record<WaitReason, { label: string; title: string; tone: Tone }> = {
  journal: { label: 'Journal', title: 'Waiting: the journal cannot be written', tone: 'bad' },
  no_brain: { label: 'No chat', title: 'Waiting: no chat serves this route', tone: 'bad' },
  stalled: { label: 'Stalled', title: 'Waiting: the Brain has gone quiet', tone: 'warn' },
  resting: { label: 'Chat resting', title: 'Waiting: the chat has ended its turn', tone: 'warn' },
  busy: { label: 'Queued', title: 'Waiting for a Brain to take the request', tone: 'busy' },
  reading: { label: 'Reading', title: 'ChatGPT is reading the request', tone: 'busy' },
  thinking: { label: 'Thinking', title: 'ChatGPT is thinking', tone: 'busy' },
}

export function byUrgency(open: RequestView[]): RequestView[] {
  const order = Object.keys(REASONS)
  const rank = ({ waiting }: RequestView): number => order.indexOf(waiting?.reason ?? 'thinking')
  return open.toSorted((a, b) => rank(a) - rank(b) || a.createdAt - b.createdAt)
}

function whyWaiting({ route, waiting }: RequestView, { autowake, status: { routes } }: DashboardState): Headline {
  const { reason = 'thinking', message = '' } = waiting ?? {}
  const { title, tone } = REASONS[reason]
  const asking = askingChat(autowake.chats, routes.find(({ id }) => id === route)?.brains ?? [])
  if (asking) return { tone: 'warn', title: 'Waiting: ChatGPT asks you something', text: askingText(asking) }
  if (reason === 'reading' || reason === 'thinking') {
    return { tone, title, text: 'If this lasts for minutes, look in its chat for an approval.' }
  }
  if (reason === 'busy') return { tone, title, text: message, offer: { route } }
  const chats = [...autowake.chats, ...autowake.cards].filter((chat) => chat.route === route)
  const coming = reason !== 'journal' && comingWake(chats, reason)
  if (coming) return { tone: 'busy', title: 'Waking a chat', text: coming }
  return { tone, title, text: message, offer: reason === 'no_brain' ? { route } : {} }
}

/** The answer to "why is my request waiting?", or with nothing open, to "would one have to wait?". */
export function headlineOf(state: DashboardState): Headline {
  const unreachable = whyUnreachable(state.status, language)
  if (unreachable) return { tone: 'bad', title: ACCESS[language].unreachable, text: unreachable }
  const [first] = byUrgency(state.status.open)
  if (first) return whyWaiting(first, state)
  const brains = state.status.routes.flatMap((route) => route.brains)
  const polling = brains.filter((brain) => brain.state === 'polling').length
  const { latest } = state
  // Someone who comes to look after DSH has given up finds no open request, only this.
  if (latest?.state === 'failed' && latest.failure && state.now < (latest.endedAt ?? 0) + FAILURE_NEWS_MS) {
    const { route, failure } = latest
    const failed: Headline = { tone: 'bad', title: 'The last request failed', text: failure.message }
    if (failure.code !== 'no_brain') return failed
    const hasChatNow = state.status.routes.some(({ id, brains }) => id === route && brains.length > 0)
    if (!hasChatNow) return { ...failed, offer: { route } }
  }
  if (polling > 0)
    return {
      tone: 'good',
      title: 'Ready',
      text: `Nothing is waiting, and ${plural(polling, 'Brain is', 'Brains are')} polling for work.`,
    }
  if (brains.length === 0) {
    return {
      tone: 'plain',
      title: 'No chat is connected yet',
      text: 'Follow the steps below. This page ticks them off as you go.',
    }
  }
  if ([...state.autowake.chats, ...state.autowake.cards].some(({ status }) => status === 'idle')) {
    return { tone: 'good', title: 'Ready', text: 'Nothing is waiting. A resting chat will be woken when work arrives.' }
  }
  const text = 'No Brain is polling, so the next request will wait until you send a chat the wake message.'
  return { tone: 'plain', title: 'Nothing is waiting', text, offer: {} }
}
