import { type ChildProcess, spawn } from 'node:child_process'
import { EventEmitter, once } from 'node:events'
import { statSync } from 'node:fs'
import { FusionError } from '../base/errors.ts'
import { type Installation, installationFault, THIS_INSTALLATION } from '../base/installation.ts'
import { addressFile, configFile, routesFile } from '../config/state-folder.ts'
import { removeAddress } from './address-file.ts'
import { appendLog } from './log-file.ts'
import { LEAN_MALLOC, readStartResult, START_TIMEOUT_MS, STOP_GRACE_MS, type StartResult } from './supervisor-link.ts'

/** A daemon that has served this long starts the back-off afresh. */
const STEADY_MS = 30_000

/** V8 would let the space for new objects grow by over 100 MB under load, and a step is no quicker for it. */
export const DAEMON_FLAGS: string[] = ['--max-semi-space-size=4']

/** The pause after `failures` quick failures in a row. */
export function backOffMs(failures: number): number {
  return failures <= 1 ? 0 : Math.min(30_000, 50 * 2 ** failures)
}

/** Keeps one `dsh-fusion serve` running. It signals nothing but its own child. */
export class Supervisor extends EventEmitter<{ result: [StartResult]; stopped: [] }> {
  readonly #home: string
  #installation = THIS_INSTALLATION
  #child: ChildProcess | undefined
  #servingSince: number | undefined
  #pause: NodeJS.Timeout | undefined
  #failures = 0
  /** What follows the exit that we have asked for. */
  #next: 'restart' | 'stop' | undefined
  restarts = 0
  /** Why the daemon is not running. */
  failure: FusionError | null = null

  constructor(home: string) {
    super()
    this.#home = home
    this.setMaxListeners(0)
  }

  /**
   * A login service may outlive the Node that started it. Once that is gone, daemons are started from the installation
   * of the next command that calls.
   */
  offer(installation: Installation): void {
    if (installationFault(this.#installation)) this.#installation = installation
  }

  /** Resolves once the daemon serves or has failed to. */
  async start(): Promise<void> {
    if (this.#next === 'stop' || (this.#servingSince !== undefined && !this.#next)) return
    const result = once(this, 'result')
    if (!this.#child) this.#launch()
    await result
  }

  restart(): Promise<void> {
    if (this.#child && !this.#next) this.#release('restart')
    return this.start()
  }

  async stop(): Promise<void> {
    clearTimeout(this.#pause)
    const stopped = once(this, 'stopped')
    this.#release('stop')
    if (!this.#child) this.emit('stopped')
    await stopped
  }

  /**
   * Stops the daemon by closing its IPC channel. That also closes if the supervisor is killed, so no daemon outlives
   * it.
   */
  #release(next: 'restart' | 'stop'): void {
    const child = this.#child
    this.#next = next
    if (child?.connected) child.disconnect()
    setTimeout(() => child?.kill('SIGKILL'), STOP_GRACE_MS + 1000).unref()
  }

  #launch(): void {
    clearTimeout(this.#pause)
    const settings = this.#settingsStamp()
    const [node, bin] = this.#installation
    const child = spawn(node, [...DAEMON_FLAGS, bin, 'serve'], {
      cwd: this.#home,
      env: { GLIBC_TUNABLES: LEAN_MALLOC, ...process.env, DSH_FUSION_HOME: this.#home },
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
      windowsHide: true,
    })
    this.#child = child
    let failure: FusionError | null = null
    const slow = setTimeout(() => child.kill('SIGKILL'), START_TIMEOUT_MS)
    child.stderr?.setEncoding('utf8').on('data', (output: string) => this.#log('error', output.trimEnd()))
    child.on('message', (message) => {
      const result = readStartResult(message)
      if (!result) return
      failure = result.failure
      if (failure || this.#next) return
      clearTimeout(slow)
      this.#servingSince = performance.now()
      this.#report(null)
    })
    const ended = (code: number | null, cause: string | null): void => {
      clearTimeout(slow)
      // `exit` can overtake the child's last message, which says why it failed.
      if (child.pid && child.connected) child.once('disconnect', () => ended(code, cause))
      else this.#ended(code, cause, failure, settings)
    }
    child.once('exit', ended).on('error', (error) => child.pid ?? ended(null, error.message))
  }

  #ended(code: number | null, cause: string | null, failure: FusionError | null, settings: string): void {
    const served = this.#servingSince === undefined ? undefined : performance.now() - this.#servingSince
    const pid = this.#child?.pid
    this.#child = this.#servingSince = undefined
    removeAddress(addressFile(this.#home), (text) => JSON.parse(text).pid === pid)
    if (this.#next === 'restart') {
      this.#next = undefined
      this.#launch()
      return
    }
    if (this.#next === 'stop' || code === 0) {
      this.#next = 'stop'
      this.#report(new FusionError('daemon_down', 'The daemon was stopped.'))
      this.emit('stopped')
      return
    }
    const how = cause ?? `exit code ${code}`
    if (failure?.code === 'bad_config') this.#awaitEdit(settings)
    else this.#retry(how, served)
    const unexplained = new FusionError('internal', `The daemon ended (${how}).`, 'See `dsh-fusion logs`.')
    this.#report(failure ?? installationFault(this.#installation) ?? unexplained)
  }

  #retry(how: string, served = 0): void {
    this.#failures = served >= STEADY_MS ? 1 : this.#failures + 1
    // A SIGKILL comes from outside, and is no sign that the next start will fail. So the pause stays short.
    if (how === 'SIGKILL') this.#failures = Math.min(this.#failures, 2)
    const pauseMs = backOffMs(this.#failures)
    this.#log('warn', `the daemon ended (${how})`, { pauseMs })
    this.#pause = setTimeout(() => {
      this.restarts++
      this.#launch()
    }, pauseMs)
  }

  #awaitEdit(settings: string): void {
    this.#log('warn', 'waiting for the config to be corrected')
    this.#pause = setInterval(() => this.#settingsStamp() !== settings && this.#launch(), 1000)
  }

  #settingsStamp(): string {
    return [configFile, routesFile].map((file) => statSync(file(this.#home), { throwIfNoEntry: false })?.ctimeMs).join()
  }

  #report(failure: FusionError | null): void {
    this.failure = failure
    this.emit('result', { failure })
  }

  /** In pino's format, without the memory that pino takes. */
  #log(level: string, msg: string, fields: object = {}): void {
    const line = { level, time: new Date().toISOString(), pid: process.pid, from: 'supervisor', ...fields, msg }
    appendLog(this.#home, `${JSON.stringify(line)}\n`)
  }
}
