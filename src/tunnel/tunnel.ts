import { type ChildProcess, spawn } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import type { Logger } from 'pino'
import type { Clock } from '../base/clock.ts'
import { type Advice, adviceText, messageOf } from '../base/errors.ts'
import { installationFault } from '../base/installation.ts'
import { PACKAGE_ROOT } from '../base/package-info.ts'
import type { AccessConfig } from '../config/access.ts'
import type { TunnelStatus } from '../contract/access.ts'
import { invocation, readLogLine } from './cloudflared.ts'

const KEEPER = join(PACKAGE_ROOT, 'dist', 'tunnel', 'keeper.js')
/** A tunnel that has run this long starts the back-off afresh. */
const STEADY_MS = 60_000
/** Cloudflare limits how often quick tunnels are made, so pauses grow further than the daemon's own. */
const MAX_PAUSE_MS = 60_000

export interface TunnelOptions {
  home: string
  log: Logger
  clock: Clock
  config: AccessConfig['tunnel']
  port: number
  onChange(): void
}

/** Keeps one cloudflared running, and learns its URL from its log. */
export class Tunnel {
  readonly #options: TunnelOptions
  /** The edge connections that are up. */
  readonly #connections = new Set<string>()
  #keeper: ChildProcess | undefined
  #closed: Promise<unknown> = Promise.resolve()
  #cancelPause: (() => void) | undefined
  #stopped = false
  #failures = 0
  #lastError: string | undefined
  url: string | undefined
  status: TunnelStatus
  /** `status.error`, with its fix apart. */
  problem: Advice | undefined

  constructor(options: TunnelOptions) {
    this.#options = options
    this.status = { kind: options.config.kind === 'named' ? 'named' : 'quick', state: 'starting', error: null }
  }

  start(): void {
    const { config, port, home, clock } = this.#options
    const startedAt = clock.now()
    const configPath = join(home, 'cloudflared.yml')
    const { args, env } = invocation(config, port, configPath)
    this.#lastError = undefined
    try {
      writeFileSync(configPath, 'loglevel: info\n', { mode: 0o600 })
    } catch (error) {
      this.#ended(messageOf(error), 0)
      return
    }
    const keeper = spawn(process.execPath, [KEEPER, config.command, ...args], { cwd: home, env, windowsHide: true })
    this.#keeper = keeper
    keeper.on('error', (error) => this.#read(error.message))
    keeper.stdin.on('error', () => {})
    for (const input of [keeper.stdout, keeper.stderr])
      createInterface({ input }).on('line', (line) => this.#read(line))
    // A wrapper script's own children can keep the pipes open after it has ended.
    keeper.once('exit', () => setTimeout(() => [keeper.stdout.destroy(), keeper.stderr.destroy()], 500).unref())
    this.#closed = new Promise((resolve) => keeper.once('close', resolve)).then((code) =>
      this.#ended(this.#lastError ?? `exit code ${code}`, clock.now() - startedAt),
    )
  }

  /** Resolves once the program has ended. */
  async stop(): Promise<void> {
    this.#stopped = true
    this.#cancelPause?.()
    this.#keeper?.stdin?.end()
    await this.#closed
  }

  #read(line: string): void {
    const { config, port, log } = this.#options
    const event = readLogLine(line, port)
    if (!event || this.#stopped) return
    if (event.type === 'url') this.url = event.url
    if (event.type === 'connected') this.#connections.add(event.connection)
    if (event.type === 'disconnected') this.#connections.delete(event.connection)
    const up = this.#connections.size > 0
    if (event.type === 'error') {
      // While it is up, its errors are about single calls, and quote their URLs.
      if (up) return
      const message = config.token ? event.message.replaceAll(config.token, '[token]') : event.message
      this.#lastError = message.replace(/\?\S+/g, '').slice(0, 300)
      log.warn({ line: this.#lastError }, 'cloudflared reported an error')
      // Cloudflare forgets a quick tunnel that was away for long, as during sleep, and cloudflared would retry for ever.
      if (config.kind === 'quick' && /tunnel not found/i.test(message)) this.#keeper?.stdin?.end()
    }
    if (up) this.#lastError = undefined
    const problem = `cloudflared has no connection to Cloudflare (${this.#lastError}).`
    this.#report(up ? 'up' : 'starting', this.#lastError ? { problem, fix: 'It keeps trying.' } : undefined)
  }

  #ended(cause: string, ranMs: number): void {
    if (this.#stopped) return
    const { config, clock, log } = this.#options
    this.#connections.clear()
    if (config.kind === 'quick') this.url = undefined
    this.#failures = ranMs >= STEADY_MS ? 1 : this.#failures + 1
    const pauseMs = Math.min(MAX_PAUSE_MS, 250 * 2 ** this.#failures)
    log.warn({ cause, pauseMs }, 'cloudflared ended')
    this.#cancelPause = clock.after(pauseMs, () => this.start())
    const fix = config.kind === 'named' ? 'Check the network and `tunnel.token`.' : 'Check the network.'
    const install = 'Install cloudflared, or set `tunnel.command` in config.json to its path.'
    const advice = /^spawn .* (ENOENT|EACCES)$/.test(cause)
      ? { problem: `The tunnel program "${config.command}" cannot be run.`, fix: install }
      : { problem: `cloudflared ended (${cause}) and will be started again.`, fix }
    this.#report('down', installationFault() ?? advice)
  }

  #report(state: TunnelStatus['state'], problem: Advice | undefined): void {
    this.problem = problem
    this.status = { ...this.status, state, error: problem ? adviceText(problem) : null }
    this.#options.onChange()
  }
}
