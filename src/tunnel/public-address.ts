import { EventEmitter } from 'node:events'
import { isDeepStrictEqual } from 'node:util'
import type { Advice } from '../base/errors.ts'
import type { Settings } from '../config/settings.ts'
import type { TunnelStatus } from '../contract/access.ts'
import { advise } from '../contract/advice.ts'
import { PROBLEMS } from '../contract/words/problems.ts'
import { cloudflared } from './cloudflared.ts'
import { Tunnel, type TunnelOptions } from './tunnel.ts'
import { tunnelClient } from './tunnel-client.ts'

interface Parts extends Pick<TunnelOptions, 'home' | 'log' | 'clock'> {
  settings: Settings
}

type Plan = Pick<TunnelOptions, 'config' | 'program'>

/** Where the public listener is reached. It runs the tunnel that the config asks for, and none otherwise. */
export class PublicAddress extends EventEmitter<{ change: [] }> {
  readonly #parts: Parts
  #port = 0
  #running: { plan: Plan; tunnel: Tunnel } | undefined
  #stopping: Promise<unknown> = Promise.resolve()

  constructor(parts: Parts) {
    super()
    this.#parts = parts
  }

  /** Follows the config from now on, for the listener on `port`. */
  open(port: number): void {
    this.#port = port
    this.#parts.settings.on('change', this.#follow)
    this.#follow()
  }

  async close(): Promise<void> {
    this.#parts.settings.off('change', this.#follow)
    this.#stop()
    await this.#stopping
  }

  get url(): string | null {
    const { publicUrl, tunnel } = this.#parts.settings.config
    if (tunnel.kind === 'openai') return null
    const learned = this.#running?.tunnel.url
    return (tunnel.kind === 'quick' ? learned : (publicUrl ?? learned)) ?? null
  }

  get issuer(): string {
    return this.url ?? `http://127.0.0.1:${this.#port}`
  }

  get tunnel(): TunnelStatus | null {
    return this.#running?.tunnel.status ?? null
  }

  get problem(): Advice | undefined {
    if (this.tunnel?.state !== 'up' || this.url || this.tunnel.id) return this.#running?.tunnel.problem
    return advise(PROBLEMS, (words) => [words.noAddress, words.routeHostName(this.#port)])
  }

  #plan(): Plan | undefined {
    const { home, settings } = this.#parts
    const { tunnel, staticToken } = settings.config
    const { kind } = tunnel
    if (kind === 'none') return undefined
    const program =
      kind === 'openai' ? tunnelClient(tunnel, this.#port, staticToken) : cloudflared(tunnel, this.#port, home)
    return { config: { ...tunnel, kind }, program }
  }

  readonly #follow = (): void => {
    const { home, log, clock } = this.#parts
    const plan = this.#plan()
    if (!isDeepStrictEqual(plan, this.#running?.plan)) {
      this.#stop()
      if (plan) {
        const tunnel = new Tunnel({ home, log, clock, ...plan, port: this.#port, onChange: () => this.emit('change') })
        this.#running = { plan, tunnel }
        tunnel.start()
      }
    }
    this.emit('change')
  }

  #stop(): void {
    this.#stopping = Promise.all([this.#stopping, this.#running?.tunnel.stop()])
    this.#running = undefined
  }
}
