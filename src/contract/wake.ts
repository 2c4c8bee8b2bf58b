// What the daemon and the wake extension tell each other. The extension bundles this file, so it imports nothing.

/** The last three say which selector found nothing. */
export const PAGE_STATES = [
  'idle',
  'running',
  'draft',
  'dialog',
  'loading',
  'closed',
  'no_composer',
  'no_send',
  'no_stop',
] as const
export type PageState = (typeof PAGE_STATES)[number]

export const WAKE_RISK =
  'Auto-wake is opt-in automation of your own ChatGPT account. OpenAI’s terms restrict automated use, and the risk to the account is yours.'

export const MAX_CHATS = 100

/** `dsh-fusion browser` leaves `{code}` under this name in its copy of the extension, which then pairs by itself. */
export const LAUNCH_FILE = 'launch.json'

/** A turn as the page showed it. `to` is null while it runs. */
export interface Turn {
  from: number
  to: number | null
}

/** One bound chat. `POST /wake/report` takes `{chats: ChatReport[]}`, all of them each time. */
export interface ChatReport {
  /** The last part of the chat's address. */
  id: string
  route: string
  page: PageState
  turn: Turn | null
}

/** The state of the page, unless the daemon knows something that matters more. */
export type ChatStatus = PageState | 'waking' | 'limited' | 'stopped' | 'retired' | 'no_route'

export interface ChatView {
  id: string
  route: string
  status: ChatStatus
  /** The Brain that this chat was found to be. */
  brain: string | null
}

/** It carries no text: the extension can only ever type the message that it was built with. */
export interface WakeOrder {
  chat: string
  /** When it was given. This also tells one order from the next. */
  at: number
}

/** An order that a frozen tab sees later than this is void. */
export const ORDER_MS = 10_000

/** `GET /wake/live` streams this as the dashboard's state is streamed. It is all that an extension's token can read. */
export interface WakeState {
  routes: { id: string; waiting: number }[]
  chats: ChatView[]
  orders: WakeOrder[]
}

/** `GET /v1/wake` */
export interface AutowakeView {
  browsers: { id: string; pairedAt: number; connected: boolean }[]
  chats: ChatView[]
}

/** `POST /v1/wake/code` */
export interface Pairing {
  /** The control port, a dash and the one-time code. */
  code: string
  /** Where the built extension is. */
  folder: string
}

const UPDATE = 'Reload the tab. If that does not help, update dsh-fusion: the selectors no longer match the page.'

/** A label for each status, and the fix where the user has to act. */
export const CHAT_STATUS: Record<ChatStatus, { label: string; fix?: string }> = {
  idle: { label: 'Ready to wake' },
  running: { label: 'In a turn' },
  waking: { label: 'Waking' },
  loading: { label: 'Loading' },
  closed: { label: 'Tab closed', fix: 'Open its tab again, or unbind it.' },
  draft: { label: 'Has a draft', fix: 'It is left alone until you send or clear the draft.' },
  dialog: { label: 'Asks you', fix: 'Answer the approval or dialog in its tab.' },
  limited: {
    label: 'Rate limit',
    fix: 'It has had `wake.maxPerHour` wakes in the last hour. Wake it by hand, or wait.',
  },
  stopped: {
    label: 'Stopped',
    fix: 'Several wakes in a row brought no poll. Check that the chat has the connector and its tab is not asleep, then resume.',
  },
  retired: { label: 'Retired', fix: 'Send it the starting message again, or unbind it.' },
  no_route: { label: 'No route', fix: 'Its route is gone from model-bindings.json. Bind it to another.' },
  no_composer: { label: 'Page not recognised', fix: `The message box was not found. Are you signed in? ${UPDATE}` },
  no_send: { label: 'Page not recognised', fix: `The send button was not found. ${UPDATE}` },
  no_stop: { label: 'Page not recognised', fix: `The page showed no running turn after a wake. ${UPDATE}` },
}

export function chatName(id: string): string {
  return `Chat ${id.slice(0, 8)}`
}

/** What keeps the first of one route's chats from being woken, if the user can mend it. */
export function whyNotWoken(chats: ChatView[]): string | undefined {
  // A closed tab may have been closed for good, so it comes last.
  const blocked = chats.filter(({ status }) => CHAT_STATUS[status].fix)
  const chat = blocked.find(({ status }) => status !== 'closed') ?? blocked[0]
  return chat && `${chatName(chat.id)} of route ${chat.route} was not woken. ${CHAT_STATUS[chat.status].fix}`
}

/** A chat that holds a claim and shows a dialog. To the core it only seems to be thinking. */
export function askingChat(chats: ChatView[], brains: { id: string; request: string | null }[]): ChatView | undefined {
  return chats.find(
    ({ status, brain }) => status === 'dialog' && brains.some(({ id, request }) => id === brain && request),
  )
}

export function askingText({ id, route }: ChatView): string {
  return `${chatName(id)} of route ${route} holds a request. ${CHAT_STATUS.dialog.fix}`
}

/** The chats that stay asleep until the user acts, each with its fix. */
export function wakeProblems(chats: ChatView[]): string[] {
  return chats
    .filter(({ status }) => status === 'stopped' || status.startsWith('no_'))
    .map(({ id, route, status }) => `${chatName(id)} of route ${route} cannot be woken. ${CHAT_STATUS[status].fix}`)
}

/** What the daemon remembers of a chat across restarts. */
export interface ChatLink {
  brain: string | null
  /** Wakes in a row that brought no poll. */
  misses: number
}

export interface ChatLinkStore {
  get(chat: string): ChatLink | undefined
  set(chat: string, link: ChatLink): void
}
