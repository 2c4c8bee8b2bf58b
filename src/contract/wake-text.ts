// How a chat's status is put to the user. The dashboard's page and the extension bundle this file too.
import type { Advice } from '../base/errors.ts'
import type { WaitReason } from './request.ts'
import type { ChatStatus, ChatView } from './wake.ts'

const UPDATE = 'Reload the tab. If that does not help, update dsh-fusion: the selectors no longer match the page.'

/** A label for each status, and the fix where the user has to act. */
export const CHAT_STATUS: Record<ChatStatus, { label: string; fix?: string }> = {
  idle: { label: 'Ready to wake' },
  running: { label: 'In a turn' },
  waking: { label: 'Waking' },
  loading: { label: 'Loading' },
  closed: { label: 'Tab closed', fix: 'Open its tab again, or unbind it.' },
  draft: { label: 'Has a draft', fix: 'It is left alone until you send or clear the draft.' },
  in_use: {
    label: 'In use',
    fix: 'It is left alone while you type or click in its tab, or are in another field there.',
  },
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
  off: { label: 'Not kept awake', fix: 'Turn on “Keep this chat awake” on its card, or press Wake now.' },
  unreachable: {
    label: 'Cannot connect',
    fix: 'ChatGPT cannot reach the daemon, so no wake is sent. See the dashboard.',
  },
  wrong_route: {
    label: 'Wrong route',
    fix: 'It serves another route. Bind it to that one, or send it this route’s starting message.',
  },
  no_route: { label: 'No route', fix: 'Its route is gone from model-bindings.json. Bind it to another.' },
  no_composer: { label: 'Page not recognised', fix: `The message box was not found. Are you signed in? ${UPDATE}` },
  no_send: { label: 'Page not recognised', fix: `The send button was not found. ${UPDATE}` },
  no_stop: { label: 'Page not recognised', fix: `The page showed no running turn after a wake. ${UPDATE}` },
  no_view: { label: 'Page not recognised', fix: `The page may still show another chat than its address. ${UPDATE}` },
}

export const OFFLINE = 'No daemon answers, so no chat is woken. Run `dsh-fusion start`.'

/** For a chat that is `unpicked`. */
export const UNPICKED =
  'Its last wake went without the connector, which could not be picked after `@`. Check the connector’s name in the extension’s popup.'

/** Where a card's fix is not the extension's. */
const CARD_FIXES: Partial<Record<ChatStatus, string>> = {
  closed: 'Its card is not open. Open the chat, and scroll to the card.',
  stopped:
    'Several wakes in a row brought no poll. Check that the chat has the connector, and press Wake now on its card.',
  retired: 'Send it the starting message again.',
}

export function fixOf({ status, isCard }: ChatView): string | undefined {
  return (isCard && CARD_FIXES[status]) || CHAT_STATUS[status].fix
}

export function chatName(id: string): string {
  return `Chat ${id.slice(0, 8)}`
}

export function chatUrl(id: string): string {
  return `https://chatgpt.com/c/${id}`
}

/** Says that one of a route's chats will be woken with no help from the user, if that is so. */
export function comingWake(chats: ChatView[], reason: WaitReason): string | undefined {
  const has = (wanted: ChatStatus): boolean => chats.some(({ status }) => status === wanted)
  if (has('waking')) return 'The wake message is on its way.'
  // A turn that runs on while its Brain has stalled may be waiting for the user.
  return has('idle') || (has('running') && reason !== 'stalled') ? 'A chat will be woken in a moment.' : undefined
}

/** The first of one route's chats that the user could let be woken. */
export function blockedChat(chats: ChatView[]): ChatView | undefined {
  // A chat may have been closed or switched off for good, so those come last.
  const blocked = chats.filter(fixOf)
  return blocked.find(({ status }) => status !== 'closed' && status !== 'off') ?? blocked[0]
}

export function notWokenText(chat: ChatView): string {
  return `${chatName(chat.id)} of route ${chat.route} was not woken. ${fixOf(chat)}`
}

/** A chat that holds a claim and shows a dialog. Its Brain only seems to be thinking. */
export function askingChat(chats: ChatView[], brains: { id: string; request: string | null }[]): ChatView | undefined {
  return chats.find(
    ({ status, brain }) => status === 'dialog' && brains.some(({ id, request }) => id === brain && request),
  )
}

export function askingText({ id, route }: ChatView): string {
  return `${chatName(id)} of route ${route} holds a request. ${CHAT_STATUS.dialog.fix}`
}

/** The chats that stay asleep until the user acts, each with its fix. */
export function wakeProblems(chats: ChatView[]): Advice[] {
  return chats
    .filter(({ status }) => status === 'stopped' || status === 'wrong_route' || status.startsWith('no_'))
    .map((chat) => ({
      problem: `${chatName(chat.id)} of route ${chat.route} cannot be woken.`,
      fix: fixOf(chat) ?? '',
    }))
}
