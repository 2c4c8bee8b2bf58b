import { readFileSync } from 'node:fs'
import type { IncomingMessage } from 'node:http'
import { json } from 'node:stream/consumers'
import type { Failure } from '../base/errors.ts'
import { FusionError } from '../base/errors.ts'
import { NDJSON, toJsonLines } from '../base/lines.ts'
import { callLoopback } from '../base/loopback.ts'
import { VERSION } from '../base/package-info.ts'
import { addressFile, type DaemonAddress, stateFolder } from '../config/state-folder.ts'

/** A running DSH keeps its plugin across an upgrade. Raise this when an older caller would misread the daemon. */
export const CONTROL_PROTOCOL = 1
/** These never change, so that any version can inspect and replace any other. */
const STABLE_CALLS = ['/v1/status', '/v1/stop']

export interface CallOptions {
  body?: unknown
  /** In place of `body`: values that are sent a line each, as fast as the daemon takes them. */
  lines?: unknown[]
  signal?: AbortSignal
  home?: string
}

function daemonDown(home: string, cause: unknown): FusionError {
  const message = `The dsh-fusion daemon is not running for ${home}. Run \`dsh-fusion start\`.`
  return new FusionError('daemon_down', message, { cause })
}

/** Read for each call, since a restarted daemon has a new token. */
export function findDaemon(home: string = stateFolder()): DaemonAddress {
  try {
    const address: DaemonAddress = JSON.parse(readFileSync(addressFile(home), 'utf8'))
    // After a crash anyone may take the port, and must get no source code. Signal 0 only asks.
    process.kill(address.pid, 0)
    return address
  } catch (error) {
    throw daemonDown(home, error)
  }
}

function versionMismatch({ version }: DaemonAddress, detail = ''): FusionError {
  const fix = 'Run `dsh-fusion restart` and `dsh-fusion setup`, then start DSH again.'
  const message = `The daemon is dsh-fusion ${version}, and its caller is ${VERSION}. ${fix} ${detail}`
  return new FusionError('version_mismatch', message.trim())
}

/** Input that one version takes and another refuses is no fault of the user's, so the error says what to run. */
export function blameVersions(error: FusionError, home: string): FusionError {
  if (error.code !== 'bad_request' && error.code !== 'bad_config') return error
  try {
    const daemon = findDaemon(home)
    return daemon.version === VERSION ? error : versionMismatch(daemon, `What failed: ${error.message}`)
  } catch {
    return error
  }
}

/** Calls the control API and returns the reply unread, for streams. Throws the daemon's error as a `FusionError`. */
export async function openControl(method: string, path: string, options: CallOptions = {}): Promise<IncomingMessage> {
  const { body, lines, signal, home = stateFolder() } = options
  const daemon = findDaemon(home)
  if (daemon.protocol !== CONTROL_PROTOCOL && !STABLE_CALLS.includes(path)) throw versionMismatch(daemon)
  const { controlPort: port, controlToken } = daemon
  const content = lines ? toJsonLines(lines) : JSON.stringify(body)
  const headers = {
    authorization: `Bearer ${controlToken}`,
    ...(content && { 'content-type': lines ? NDJSON : 'application/json' }),
  }
  const reply = await callLoopback({ port, method, path, headers, signal }, content).catch((error) => {
    throw signal?.aborted ? error : daemonDown(home, error)
  })
  if (reply.statusCode === 200) return reply
  const { error } = (await json(reply).catch(() => ({}))) as { error?: Failure }
  if (!error?.code) throw daemonDown(home, `HTTP ${reply.statusCode}`)
  throw blameVersions(new FusionError(error.code, error.message), home)
}

export async function callControl<Reply>(method: string, path: string, options?: CallOptions): Promise<Reply> {
  return (await json(await openControl(method, path, options))) as Reply
}
