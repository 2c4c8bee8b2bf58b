import { messageOf } from '../../base/errors.ts'
import { changesOf } from '../../base/pacer.ts'
import type { Extras } from '../../brain/endpoint.ts'
import type { Route } from '../../config/routes.ts'
import { whyUnreachable } from '../../contract/access.ts'
import type { HeldResults } from '../../contract/agents.ts'
import { addRoute } from '../../contract/control-server.ts'
import { wakeProblems } from '../../contract/wake-text.ts'
import type { Subjects } from '../../dashboard/routes.ts'
import { CardCalls } from '../../wake/card/calls.ts'
import { Cards } from '../../wake/card/cards.ts'
import { CardStore } from '../../wake/card/store.ts'
import { cardExtras } from '../../wake/card/tools.ts'
import { ChatLinks } from '../../wake/chat-links.ts'
import { type Notice, showNotice } from '../../wake/desktop.ts'
import { watchForHeld } from '../../wake/held.ts'
import { watchForNudges } from '../../wake/notifications.ts'
import { outlookOf } from '../../wake/outlook.ts'
import { Waker } from '../../wake/waker.ts'
import type { Daemon } from '../daemon.ts'

/** The wake policy and its channels. `card` is what the endpoint serves for the card. */
export function wireWake(
  daemon: Daemon,
  { gateway, brains, access, agents }: Subjects,
  held: () => HeldResults,
): { waker: Waker; card: Extras } {
  const { settings, journal, clock, log } = daemon
  const onError = (error: unknown): void => log.error({ err: error }, 'auto-wake failed')
  const routes = (): Route[] => settings.routes
  const unreachable = (): string | undefined => whyUnreachable(access.status())
  const links = new ChatLinks(journal)
  const cards = new Cards({ store: new CardStore(journal), brains, clock, routes })
  const waker = new Waker({
    brains,
    cards,
    links,
    clock,
    onError,
    limits: () => settings.config.wake,
    whyUnreachable: unreachable,
  })
  settings.on('change', () => waker.refresh())
  access.on('change', () => waker.refresh())
  daemon.onListening.push(() => waker.refresh())
  daemon.problems.push(() => wakeProblems(waker.views))
  gateway.queue.consult(outlookOf(waker, links, unreachable))

  const isEnabled = (): boolean => settings.config.notifications && process.env.DSH_FUSION_NOTIFICATIONS !== 'off'
  addRoute(daemon.controlApp, 'POST /v1/notifications/test', async () => {
    if (!isEnabled()) return { enabled: false }
    return showNotice({ title: 'dsh-fusion', body: 'This is how you will hear that a chat needs you.' }).then(
      () => ({ enabled: true }),
      (error) => ({ enabled: true, error: String(error.stderr || messageOf(error)).trim() }),
    )
  })
  const show = (notice: Notice): Promise<void> =>
    showNotice(notice).catch((error) =>
      log.warn(`no desktop notification could be shown (${messageOf(error)}); "notifications": false stops trying`),
    )
  const stopNudges = watchForNudges({
    brains,
    clock,
    onError,
    isEnabled,
    chats: () => waker.views,
    whyUnreachable: unreachable,
    show,
  })
  const stopHeld = watchForHeld({ held, onChange: changesOf(agents.runs), clock, isEnabled, show, onError })
  daemon.onClose.push(stopNudges, stopHeld, () => waker.stop())

  const calls = new CardCalls({ cards, waker, clock, timeouts: () => settings.config.timeouts })
  return { waker, card: cardExtras(cards, calls, routes) }
}
