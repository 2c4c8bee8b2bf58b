import { FusionError } from '../base/errors.ts'
import { readAddress } from '../base/fields.ts'
import { VERSION } from '../base/package-info.ts'
import { addressFile, DAEMON_ADDRESS, type DaemonAddress } from './state-folder.ts'

export function versionMismatch({ version }: DaemonAddress, detail = ''): FusionError {
  const fix = 'Run `dsh-fusion restart` and `dsh-fusion setup`, then start DSH again.'
  const problem = `The daemon is dsh-fusion ${version}, and its caller is ${VERSION}.`
  return new FusionError('version_mismatch', problem, `${fix} ${detail}`.trim())
}

/** Input that one version takes and another refuses is no fault of the user's, so the error says what to run. */
export function blameVersions(error: FusionError, home: string): FusionError {
  if (error.code !== 'bad_request' && error.code !== 'bad_config') return error
  const daemon = readAddress(addressFile(home), DAEMON_ADDRESS)
  return daemon && daemon.version !== VERSION ? versionMismatch(daemon, `What failed: ${error.message}`) : error
}
