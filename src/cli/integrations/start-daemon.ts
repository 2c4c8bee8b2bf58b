import { VERSION } from '../../base/package-info.ts'
import { callControl } from '../../contract/control-client.ts'
import type { Status } from '../../contract/status.ts'
import { daemonStatus } from '../../daemon/inspect.ts'
import { runOrFail } from './execute.ts'
import type { Install } from './stable-install.ts'

export function readStatus(home: string): Promise<Status> {
  return callControl<Status>('GET', '/v1/status', { home })
}

/** Leaves a daemon of this version running. It starts from `install`, as a daemon loads code for as long as it runs. */
export async function ensureDaemon(home: string, install: Install): Promise<Status> {
  const running = await daemonStatus(home)
  if (running?.version === VERSION && !install.fresh) return running
  const env = { DSH_FUSION_HOME: home }
  await runOrFail(install.node, [install.bin, running ? 'restart' : 'start'], 'The daemon did not start.', { env })
  return readStatus(home)
}
