import { connect } from 'node:net'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { type FusionError, readError } from '../base/errors.ts'
import { type Fields, parseFields, readAddress } from '../base/fields.ts'
import { THIS_INSTALLATION } from '../base/installation.ts'
import type { SupervisorStatus } from '../contract/status.ts'

// Commands reach the supervisor over a loopback socket with a token, not by signals: a process id in a file may by now
// be another program's, and Windows has no signal that asks a process to stop.

export const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const
/** How long the daemon may take to close. */
export const STOP_GRACE_MS = 10_000
export const START_TIMEOUT_MS = 60_000
export const ANSWER_TIMEOUT_MS = 5000

/**
 * The daemon's `GLIBC_TUNABLES`, unless the user has their own. Left to itself, glibc gives each thread a heap, and stops
 * returning large blocks to the system once one has been freed. That would cost the daemon about 14 MB.
 */
export const LEAN_MALLOC = 'glibc.malloc.arena_max=1:glibc.malloc.mmap_threshold=131072'

/** How a start ended. The daemon tells its supervisor, which tells the command that waits. */
export interface StartResult {
  failure: FusionError | null
}

/** Resolves at once in a process that has no channel to its parent. */
export function tellParent(result: StartResult): Promise<unknown> {
  return new Promise((resolve) => (process.send ? process.send(result, resolve) : resolve(undefined)))
}

/** Undefined for a message that `tellParent` did not send. */
export function readStartResult(message: unknown): StartResult | undefined {
  const { failure } = Object(message)
  const error = readError(failure)
  return error || failure === null ? { failure: error ?? null } : undefined
}

/** `supervisor.json` */
const ADDRESS = { pid: 'number', port: 'number', token: 'string' } as const
export type SupervisorAddress = Fields<typeof ADDRESS>

/** The supervisor answers each command once it is done. `start` cuts short a pause between two tries. */
type Verb = 'status' | 'start' | 'restart' | 'stop'

export function supervisorFile(home: string): string {
  return join(home, 'supervisor.json')
}

export function findSupervisor(home: string): SupervisorAddress | undefined {
  return readAddress(supervisorFile(home), ADDRESS)
}

/**
 * Null if no supervisor of this state folder answers. Each command names our Node and script, which the supervisor
 * starts daemons with if its own have been removed.
 */
export async function askSupervisor(home: string, verb: Verb): Promise<SupervisorStatus | null> {
  const address = findSupervisor(home)
  if (!address) return null
  const { pid, port, token } = address
  try {
    const signal = AbortSignal.timeout(verb === 'status' ? ANSWER_TIMEOUT_MS : START_TIMEOUT_MS + 2 * STOP_GRACE_MS)
    const socket = connect({ host: '127.0.0.1', port, signal })
    socket.write(`${token} ${verb} ${THIS_INSTALLATION.map(encodeURIComponent).join(' ')}\n`)
    const status = parseFields(await text(socket), { pid: 'number', foreground: 'boolean', restarts: 'number' })
    return status.pid === pid ? { ...status, failure: readError(status.failure) ?? null } : null
  } catch {
    return null
  }
}
