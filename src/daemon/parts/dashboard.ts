import { Passes } from '../../auth/passes.ts'
import { messageOf } from '../../base/errors.ts'
import { whyUnreachable } from '../../contract/access.ts'
import { wakeProblems } from '../../contract/wake-text.ts'
import { addDashboardRoutes, type Subjects } from '../../dashboard/routes.ts'
import { ChatLinks } from '../../wake/chat-links.ts'
import { showNotice } from '../../wake/desktop.ts'
import { watchForNudges } from '../../wake/notifications.ts'
import { addWakeRoutes } from '../../wake/routes.ts'
import { Waker } from '../../wake/waker.ts'
import type { Daemon } from '../daemon.ts'

/** The dashboard, auto-wake and desktop notifications. */
export function wireDashboard(daemon: Daemon, subjects: Subjects): void {
  const { brains, access } = subjects
  const { controlApp, settings, journal, clock, log } = daemon
  const onError = (error: unknown): void => log.error({ err: error }, 'a live view failed')
  const passes = new Passes(journal, clock)

  const waker = new Waker({
    brains,
    links: new ChatLinks(journal),
    clock,
    limits: () => settings.config.wake,
    isReachable: () => !whyUnreachable(access.status()),
    onError,
  })
  const browsers = addWakeRoutes(controlApp, { waker, passes, clock, onError })
  settings.on('change', () => waker.refresh())
  daemon.problems.push(() => wakeProblems(waker.state.chats))
  addDashboardRoutes(controlApp, { ...subjects, home: daemon.home, waker, browsers, passes, settings, clock, onError })

  const stopNudges = watchForNudges({
    brains,
    clock,
    onError,
    isEnabled: () => settings.config.notifications && process.env.DSH_FUSION_NOTIFICATIONS !== 'off',
    chats: () => waker.state.chats,
    whyUnreachable: () => whyUnreachable(access.status()),
    show: (notice) =>
      showNotice(notice).catch((error) =>
        log.warn(`no desktop notification could be shown (${messageOf(error)}); "notifications": false stops trying`),
      ),
  })
  daemon.onClose.push(stopNudges, () => waker.stop())
}
