import { type ChildProcess, spawn } from 'node:child_process'
import { isJSONRPCResponse, JSONRPCClient } from 'json-rpc-2.0'
import type { Clock } from '../../base/clock.ts'
import { FusionError } from '../../base/errors.ts'
import { HOST_METHODS, type HostCalls, type HostNotice, hostMessageSchema } from '../../contract/agents-host.ts'

const BOOT_MS = 90_000
const EXIT_MS = 3000
const KEPT_OUTPUT = 1500
const FIX = 'Check your DSH config, then run `dsh-fusion doctor`.'

export interface HostLaunch {
  bin: string
  version: string
  args: string[]
  cwd: string
  env: NodeJS.ProcessEnv
}

/** The host ended while a call was open. */
export class HostGone extends FusionError {}

/** One life of the DSH process that hosts agents. */
export class HostProcess {
  readonly pid: number | undefined
  /** Rejects with what to tell the user, if this DSH cannot host agents. */
  readonly ready: Promise<void>
  readonly exited: Promise<void>
  readonly #child: ChildProcess
  readonly #clock: Clock
  // A failed send is followed by the exit, which fails the call.
  readonly #rpc = new JSONRPCClient((request) => void this.#child.send(request, () => {}))
  #gone: HostGone | undefined

  constructor({ bin, version, args, cwd, env }: HostLaunch, clock: Clock, onNotice: (notice: HostNotice) => void) {
    const child = spawn(process.execPath, [bin, ...args], {
      cwd,
      env,
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
      windowsHide: true,
    })
    this.#child = child
    this.#clock = clock
    this.pid = child.pid
    const ready = Promise.withResolvers<void>()
    const exited = Promise.withResolvers<void>()
    this.ready = ready.promise
    this.exited = exited.promise
    const unusable = (reason: string): void => {
      ready.reject(new FusionError('version_mismatch', `DSH ${version} (${bin}) cannot host agents: ${reason}`, FIX))
      child.kill('SIGKILL')
    }
    const booted = clock.after(BOOT_MS, () => unusable(`it did not boot in ${BOOT_MS / 1000} s.`))
    this.ready.then(booted, booted)

    let output = ''
    child.stderr?.setEncoding('utf8').on('data', (chunk) => {
      output = (output + chunk).slice(-KEPT_OUTPUT * 10)
    })
    child.on('message', (raw) => {
      if (isJSONRPCResponse(raw)) return this.#rpc.receive(raw)
      const message = hostMessageSchema.safeParse(raw).data
      if (message?.type === 'ready') ready.resolve()
      else if (message?.type === 'unsupported') unusable(`${message.reason}.`)
      else if (message) onNotice(message)
    })
    const end = (how: string): void => {
      const said = output
        .replaceAll(/^\s+at .*\n?/gm, '')
        .trim()
        .slice(0, KEPT_OUTPUT)
      this.#gone = new HostGone('daemon_down', `DSH ended (${how}).`, 'Try again; it is started anew.')
      unusable(`it ended while booting (${how}). ${said}`)
      exited.resolve()
      this.#rpc.rejectAllPendingRequests(how)
    }
    child.on('error', (error) => child.pid === undefined && end(error.message))
    // What it printed last may still be in the pipe.
    child.on('exit', (code, signal) => setImmediate(end, signal ?? `exit code ${code}`))
  }

  async call<M extends keyof HostCalls>(method: M, input: HostCalls[M]['input']): Promise<HostCalls[M]['output']> {
    await this.ready
    if (this.#gone) throw this.#gone
    const output = await this.#rpc.request(method, input).then(undefined, ({ message, data }) => {
      throw this.#gone ?? new FusionError('bad_request', message, data)
    })
    return HOST_METHODS[method].output.parse(output) as HostCalls[M]['output']
  }

  async stop(): Promise<void> {
    if (this.#child.connected) this.#child.disconnect()
    await this.exited.finally(this.#clock.after(EXIT_MS, () => this.kill()))
  }

  kill(): void {
    this.#child.kill('SIGKILL')
  }
}
