import { installationFault } from '../../base/installation.ts'
import type { Daemon } from '../daemon.ts'

/** What can go wrong under a daemon that is running: its journal, its Node and its package. */
export function wireHealth({ journal, controlApp, reporters }: Daemon): void {
  reporters.push(() => ({ problems: [journal.damage, installationFault()].flatMap((fault) => fault?.message ?? []) }))
  // For `doctor`, which the journal's lock keeps out while the daemon runs.
  controlApp.post('/v1/journal/check', () => {
    journal.verify()
    return { whole: true }
  })
}
