// What setting up any MCP client has in common.
import { mkdirSync } from 'node:fs'
import { messageOf } from '../../../base/errors.ts'
import { withLock } from '../../../base/lock.ts'
import { prepareHome } from '../../../config/first-start.ts'
import type { AgentsProbe } from '../../../contract/agents.ts'
import { cannotHost, findAgentDsh, requireAgentDsh } from '../../../daemon/agent-dsh.ts'
import { findDsh, privateDshFolder } from '../../../daemon/find-dsh.ts'
import { daemonStatus } from '../../../daemon/inspect.ts'
import { stopDaemon } from '../../../daemon/lifecycle.ts'
import type { Check } from '../../ui/check.ts'
import type { Guide } from '../../ui/guide.ts'
import { installPrivateDsh, removeFolder } from '../private-copies.ts'
import { howToRun, type Install, lastingInstall } from '../stable-install.ts'
import { ensureDaemon } from '../start-daemon.ts'
import { bootDsh } from './accounts.ts'

/** One run of set-up. Each change adds to `undo` what takes it back. */
export interface Run {
  guide: Guide
  home: string
  undo: (() => unknown)[]
}

/** Runs `work` alone, and takes its changes back, last to first, if it fails. */
export async function allOrNothing<T>(guide: Guide, home: string, work: (run: Run) => Promise<T>): Promise<T> {
  prepareHome(home)
  return withLock(home, 'clients', async () => {
    const undo: Run['undo'] = []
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

/** Leaves a daemon running that has booted DSH once. */
export async function prepareAgents({ guide, home, undo }: Run): Promise<{ install: Install; host: AgentsProbe }> {
  if (!findAgentDsh(home)) {
    const theirs = findDsh(home)
    guide.info(theirs ? `${cannotHost(theirs)} It stays as it is.` : 'DSH was not found.')
    if (await guide.confirm('Install a private copy of DSH?')) {
      await installPrivateDsh(guide, home)
      undo.push(() => removeFolder(privateDshFolder(home)))
    }
  }
  const { ownHome } = requireAgentDsh(home)
  if (ownHome) {
    // Tells a daemon whose PATH lacks the user's DSH to keep out of its home too.
    mkdirSync(ownHome, { recursive: true, mode: 0o700 })
    guide.info(`Agents use your DSH's API keys, and keep their own settings and conversations in ${ownHome}.`)
  }
  const install = await lastingInstall(home)
  if (install.copied) guide.info(howToRun(install))
  if (!(await daemonStatus(home))) undo.push(() => stopDaemon(home))
  await guide.step(
    'Starting the daemon',
    () => ensureDaemon(home, install),
    () => 'The daemon is running',
  )
  const host = await guide.step(
    'Booting DSH',
    () => bootDsh(home),
    ({ dsh }) => `DSH ${dsh} boots and can host agents`,
  )
  return { install, host }
}

export function report(guide: Guide, check: Check): void {
  if ('fix' in check) guide.warn(`${check.message} ${check.fix}`)
  else guide.done(check.message)
}
