import { callDaemon } from '../../../contract/control-client.ts'
import type { Guide } from '../../ui/guide.ts'

const FIXES: Partial<Record<NodeJS.Platform, string>> = {
  darwin: 'In System Settings, Notifications, allow Script Editor, under whose name they come, and turn Focus off.',
  win32: 'In Settings, System, Notifications, turn notifications on and "Do not disturb" off.',
}
const FIX =
  FIXES[process.platform] ??
  'Install notify-send (libnotify), turn "Do not disturb" off, and start the daemon from your desktop session.'

/** Only a person can tell: macOS hides a notification and reports success. The daemon sends it, as it will the real ones. */
export async function testNotification(guide: Guide, home: string): Promise<void> {
  if (!guide.interactive) return
  for (;;) {
    const { enabled, error } = await guide.busy('Sending a test notification', () =>
      callDaemon('POST /v1/notifications/test', { home }),
    )
    if (!enabled) return
    if (!error && (await guide.confirm('Did a notification from dsh-fusion just show?'))) {
      return guide.done('A notification will tell you when a chat needs you')
    }
    const problem = error ? `No notification could be sent (${error}).` : 'Your system hides them.'
    guide.warn(`${problem} Without them, only DSH and the dashboard say when a chat needs you.\n${FIX}`)
    if (!(await guide.confirm('Send another?', { initial: false }))) return
  }
}
