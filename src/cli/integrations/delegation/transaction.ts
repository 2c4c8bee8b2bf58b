import { messageOf } from '../../../base/errors.ts'
import { withLock } from '../../../base/lock.ts'
import { prepareHome } from '../../../config/first-start.ts'
import type { Guide } from '../../ui/guide.ts'

/** The set-up of one MCP client. Each change adds to `undo` what takes it back. */
export interface Transaction {
  guide: Guide
  home: string
  undo: (() => unknown)[]
}

/** Runs `work` alone, and takes its changes back, last to first, if it fails. */
export async function allOrNothing<T>(guide: Guide, home: string, work: (tx: Transaction) => Promise<T>): Promise<T> {
  prepareHome(home)
  return withLock(home, 'clients', async () => {
    const undo: Transaction['undo'] = []
    try {
      return await work({ guide, home, undo })
    } catch (error) {
      for (const step of undo.toReversed()) {
        try {
          await step()
        } catch (failure) {
          guide.warn(`A change could not be taken back: ${messageOf(failure)}`)
        }
      }
      if (undo.length > 0) guide.info('Set-up failed, so its changes were taken back.')
      throw error
    }
  })
}
