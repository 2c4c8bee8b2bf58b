import { Passes } from '../../auth/passes.ts'
import { addDashboardRoutes, type Subjects } from '../../dashboard/routes.ts'
import { addWakeRoutes } from '../../wake/routes.ts'
import type { Waker } from '../../wake/waker.ts'
import type { Daemon } from '../daemon.ts'

/** What the user's browser calls on the control listener: the dashboard and the extension. */
export function wireDashboard(daemon: Daemon, subjects: Subjects, waker: Waker): void {
  const { controlApp, settings, journal, clock, log } = daemon
  const onError = (error: unknown): void => log.error({ err: error }, 'a live view failed')
  const passes = new Passes(journal, clock)
  const browsers = addWakeRoutes(controlApp, { waker, passes, clock, onError })
  addDashboardRoutes(controlApp, { ...subjects, home: daemon.home, waker, browsers, passes, settings, clock, onError })
}
