import type { HostKind } from '../../contract/agents.ts'
import { AcpHost } from './acp/acp-host.ts'
import type { Host, HostOptions } from './host.ts'
import { PluginHost } from './plugin-host.ts'

export function createHost(kind: HostKind, options: HostOptions): Host {
  return kind === 'acp' ? new AcpHost(options) : new PluginHost(options)
}

/** One host of each kind. Both are in use after an upgrade of DSH, since an agent stays with the host that began it. */
export class Hosts {
  readonly #hosts: Record<HostKind, Host>

  constructor(options: HostOptions) {
    this.#hosts = { acp: createHost('acp', options), plugin: createHost('plugin', options) }
  }

  of(kind: HostKind): Host {
    return this.#hosts[kind]
  }

  get pid(): number | null {
    return this.#hosts.acp.pid ?? this.#hosts.plugin.pid
  }

  get commandsMayBeAlive(): boolean {
    return Object.values(this.#hosts).some((host) => host.commandsMayBeAlive)
  }

  async each(act: (host: Host) => unknown): Promise<void> {
    await Promise.all(Object.values(this.#hosts).map(act))
  }
}
