import { adviceOf, FusionError, messageOf } from '../base/errors.ts'
import { VERSION } from '../base/package-info.ts'
import { stateFolder } from '../config/state-folder.ts'
import { callControl, findDaemon } from '../contract/control-client.ts'
import type { Status, StatusReport } from '../contract/status.ts'
import { ANSWER_TIMEOUT_MS, askSupervisor } from './supervisor-link.ts'

/** Null if no daemon runs for `home`. Throws `timeout` if one holds its port but does not answer. */
export async function daemonStatus(home: string = stateFolder()): Promise<Status | null> {
  const signal = AbortSignal.timeout(ANSWER_TIMEOUT_MS)
  try {
    return await callControl<Status>('GET', '/v1/status', { home, signal })
  } catch (error) {
    if (signal.aborted) {
      const fix = 'Run `dsh-fusion restart`, or if it runs as `dsh-fusion serve`, end it there.'
      throw new FusionError('timeout', `The daemon (process ${findDaemon(home).pid}) does not answer. ${fix}`)
    }
    // A refused token means that the address is stale, and the port is now another state folder's.
    if (error instanceof FusionError && ['daemon_down', 'unauthorized'].includes(error.code)) return null
    throw error
  }
}

export async function statusReport(home: string = stateFolder()): Promise<StatusReport> {
  const [status, supervisor] = await Promise.all([daemonStatus(home).catch(messageOf), askSupervisor(home, 'status')])
  if (status === null || typeof status === 'string') {
    const problems = [status, supervisor?.failure?.message].filter((problem) => typeof problem === 'string')
    return { running: false, home, supervisor, problems, advice: problems.map(adviceOf) }
  }
  if (status.version !== VERSION) {
    status.problems.push(
      `The daemon is version ${status.version}, and this command ${VERSION}. Run \`dsh-fusion restart\`.`,
    )
  }
  return { running: true, home, supervisor, ...status }
}
