import { FusionError } from '../../base/errors.ts'
import { VERSION } from '../../base/package-info.ts'
import { callDaemon } from '../../contract/control-client.ts'
import type { Status } from '../../contract/status.ts'
import { daemonStatus } from '../../daemon/inspect.ts'
import { execute } from './execute.ts'
import type { StableInstall } from './stable-install.ts'

/** Leaves a daemon of this version running. It starts from `install`, as a daemon loads code for as long as it runs. */
export async function startDaemonFrom(home: string, install: StableInstall): Promise<Status> {
  const running = await daemonStatus(home)
  if (running?.version === VERSION && !install.fresh) return running
  const env = { DSH_FUSION_HOME: home }
  const { ok, output } = await execute(install.node, [install.bin, running ? 'restart' : 'start'], { env })
  if (!ok) throw new FusionError('internal', `The daemon did not start.\n${output.slice(-2000)}`)
  return callDaemon('GET /v1/status', { home })
}
