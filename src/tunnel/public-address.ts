import { EventEmitter } from 'node:events'
import { isDeepStrictEqual } from 'node:util'
import type { AccessConfig } from '../config/access.ts'
import type { TunnelStatus } from '../contract/access.ts'
import type { Daemon } from '../daemon/daemon.ts'
import { Tunnel } from './tunnel.ts'

/** Where the public listener is reached. It runs the tunnel that the config asks for, and none otherwise. */
export class PublicAddress extends EventEmitter<{ change: [] }> {
  readonly #daemon: Daemon
  #port = 0
  #running: { config: AccessConfig['tunnel']; tunnel: Tunnel } | undefined
  #stopping: Promise<unknown> = Promise.resolve()

  constructor(daemon: Daemon) {
    super()
    this.#daemon = daemon
    const follow = (): void => this.#follow()
    daemon.onListening.push(({ port }) => {
      this.#port = port
      daemon.settings.on('change', follow)
      follow()
    })
    daemon.onClose.push(async () => {
      daemon.settings.off('change', follow)
      this.#stop()
      await this.#stopping
    })
  }

  get url(): string | null {
    const { publicUrl, tunnel } = this.#daemon.settings.config
    const learned = this.#running?.tunnel.url
    return (tunnel.kind === 'quick' ? learned : (publicUrl ?? learned)) ?? null
  }

  get issuer(): string {
    return this.url ?? `http://127.0.0.1:${this.#port}`
  }

  get tunnel(): TunnelStatus | null {
    return this.#running?.tunnel.status ?? null
  }

  get problem(): string | null {
    if (this.tunnel?.state !== 'up' || this.url) return this.tunnel?.error ?? null
    return `The tunnel is up, but its address is not known. In Cloudflare's dashboard, route a host name to http://127.0.0.1:${this.#port}, or set \`publicUrl\` in config.json.`
  }

  #follow(): void {
    const { home, log, clock, settings } = this.#daemon
    const config = settings.config.tunnel
    if (!isDeepStrictEqual(config, this.#running?.config)) {
      this.#stop()
      if (config.kind !== 'none') {
        const tunnel = new Tunnel({ home, log, clock, config, port: this.#port, onChange: () => this.emit('change') })
        this.#running = { config, tunnel }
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
