// How a chat's status is put to the user. The dashboard's page and the extension bundle this file too.

import type { Advice } from '../base/errors.ts'
import { advise } from './advice.ts'
import type { WaitReason } from './request.ts'
import type { ChatStatus, ChatView } from './wake.ts'
import type { Language } from './words/language.ts'
import { WAKE } from './words/wake.ts'

type Fixes = Partial<Record<ChatStatus, string>>

/** What the user can do about a chat's status, if anything. */
export function fixOf(
  { status, isCard }: Pick<ChatView, 'status' | 'isCard'>,
  language: Language = 'en',
): string | undefined {
  const fixes: Fixes = { ...WAKE[language].fix, ...(isCard && WAKE[language].cardFix) }
  return fixes[status]
}

export function chatName(id: string, language: Language = 'en'): string {
  return WAKE[language].chat(id.slice(0, 8))
}

export function chatUrl(id: string): string {
  return `https://chatgpt.com/c/${id}`
}

/** Says that one of a route's chats will be woken with no help from the user, if that is so. */
export function comingWake(chats: ChatView[], reason: WaitReason, language: Language = 'en'): string | undefined {
  const has = (wanted: ChatStatus): boolean => chats.some(({ status }) => status === wanted)
  if (has('waking')) return WAKE[language].wakeSent
  // A turn that runs on while its Brain has stalled may be waiting for the user.
  return has('idle') || (has('running') && reason !== 'stalled') ? WAKE[language].wakeComing : undefined
}

/** The first of one route's chats that the user could let be woken. */
export function blockedChat(chats: ChatView[]): ChatView | undefined {
  // A chat may have been closed or switched off for good, so those come last.
  const blocked = chats.filter((chat) => fixOf(chat))
  return blocked.find(({ status }) => status !== 'closed' && status !== 'off') ?? blocked[0]
}

export function notWokenText(chat: ChatView, language: Language = 'en'): string {
  return WAKE[language].notWoken(chatName(chat.id, language), chat.route, fixOf(chat, language) ?? '')
}

/** A chat that holds a claim and shows a dialog. Its Brain only seems to be thinking. */
export function askingChat(chats: ChatView[], brains: { id: string; request: string | null }[]): ChatView | undefined {
  return chats.find(
    ({ status, brain }) => status === 'dialog' && brains.some(({ id, request }) => id === brain && request),
  )
}

export function askingText({ id, route }: ChatView, language: Language = 'en'): string {
  return WAKE[language].holdsRequest(chatName(id, language), route, WAKE[language].fix.dialog)
}

/** The chats that stay asleep until the user acts, each with its fix. */
export function wakeProblems(chats: ChatView[]): Advice[] {
  return chats
    .filter(({ status }) => status === 'stopped' || status === 'wrong_route' || status.startsWith('no_'))
    .map((chat) =>
      advise(WAKE, (words, language) => [
        words.cannotWake(chatName(chat.id, language), chat.route),
        fixOf(chat, language),
      ]),
    )
}
