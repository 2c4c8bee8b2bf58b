import type { WakeOutlook } from '../contract/wake.ts'
import { blockedChat, chatUrl, comingWake, notWokenText } from '../contract/wake-text.ts'
import { ACCESS } from '../contract/words/access.ts'
import type { ChatLinks } from './chat-links.ts'
import type { Waker } from './waker.ts'

/** Tells a waiting request what the channels will do about it, from what the waker last saw. */
export function outlookOf(waker: Waker, links: ChatLinks, whyUnreachable: () => string | undefined): WakeOutlook {
  return (route, reason, brain) => {
    const unreachable = whyUnreachable()
    if (unreachable)
      return { needsWake: false, text: `${ACCESS.en.unreachable}. ${unreachable} See \`dsh-fusion status\`.` }
    const chats = waker.viewsIfSilent(brain).filter((chat) => chat.route === route)
    const coming = comingWake(chats, reason)
    if (coming) return { needsWake: false, text: coming }
    const blocked = blockedChat(chats)
    // Only the extension sees a chat's address.
    const id = blocked && !blocked.isCard ? blocked.id : links.chatOf(blocked?.brain ?? brain)
    return { needsWake: true, text: blocked && notWokenText(blocked), url: id && chatUrl(id) }
  }
}
