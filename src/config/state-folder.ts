import { homedir } from 'node:os'
import { join, resolve } from 'node:path'

export function stateFolder(): string {
  // No shell expands a `~` that comes from a service file or an MCP client's config.
  const folder = process.env.DSH_FUSION_HOME?.trim() || '~/.dsh-fusion'
  return resolve(folder.replace(/^~(?=$|[/\\])/, () => homedir()))
}

export function configFile(home: string): string {
  return join(home, 'config.json')
}

export function routesFile(home: string): string {
  return join(home, 'model-bindings.json')
}

/** `daemon.json`: written once the daemon serves, with a token that lasts as long as that process. */
export interface DaemonAddress {
  pid: number
  port: number
  controlPort: number
  controlToken: string
  version: string
  /** The daemon's `CONTROL_PROTOCOL`. */
  protocol: number
}

export function addressFile(home: string): string {
  return join(home, 'daemon.json')
}
