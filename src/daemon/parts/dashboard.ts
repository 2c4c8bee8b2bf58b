import { messageOf } from '../../base/errors.ts'
import type { Brains } from '../../brain/brains.ts'
import { findRoute } from '../../config/find-route.ts'
import { startMessage } from '../../contract/prompts.ts'
import { whyUnreachable } from '../../contract/reach.ts'
import { wakeProblems } from '../../contract/wake.ts'
import { addDashboardRoutes } from '../../dashboard/routes.ts'
import type { Gateway } from '../../gateway/gateway.ts'
import { Passes } from '../../journal/passes.ts'
import { ChatLinks } from '../../wake/chat-links.ts'
import { showNotice } from '../../wake/desktop.ts'
import { watchForNudges } from '../../wake/notifications.ts'
import { addWakeRoutes } from '../../wake/routes.ts'
import { Waker } from '../../wake/waker.ts'
import type { Daemon } from '../daemon.ts'
import type { Access } from './access.ts'
import type { AgentsPart } from './agents.ts'

/** The dashboard, auto-wake and desktop notifications. */
export async function wireDashboard(
  daemon: Daemon,
  { gateway, brains }: { gateway: Gateway; brains: Brains },
  agents: AgentsPart,
  access: Access,
): Promise<void> {
  const { controlApp, settings, journal, clock, log } = daemon
  const onError = (error: unknown): void => log.error({ err: error }, 'a live view failed')
  const passes = new Passes(journal, clock)

  const waker = new Waker({
    gateway: brains,
    links: new ChatLinks(journal),
    clock,
    limits: () => settings.config.wake,
    isReachable: () => !whyUnreachable(daemon.status()),
    onError,
  })
  const autowake = addWakeRoutes(controlApp, { waker, passes, clock, onError })
  settings.on('change', () => waker.refresh())
  daemon.reporters.push(() => ({ problems: wakeProblems(waker.state.chats) }))

  addDashboardRoutes(controlApp, {
    gateway,
    brains,
    agents,
    access,
    autowake,
    passes,
    clock,
    onError,
    status: () => daemon.status(),
    startMessage: (route) => startMessage(findRoute(settings.routes, route).bindingKey),
  })

  const stopNudges = watchForNudges({
    gateway: brains,
    clock,
    onError,
    isEnabled: () => settings.config.notifications && process.env.DSH_FUSION_NOTIFICATIONS !== 'off',
    chats: () => waker.state.chats,
    whyUnreachable: () => whyUnreachable(daemon.status()),
    show: (notice) =>
      showNotice(notice).catch((error) =>
        log.warn(`no desktop notification could be shown (${messageOf(error)}); "notifications": false stops trying`),
      ),
  })
  daemon.onClose.push(stopNudges, () => waker.stop())
}
