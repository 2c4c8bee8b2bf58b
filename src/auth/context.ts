import type { Logger } from 'pino'
import type { AccessConfig } from '../config/access.ts'
import type { AuthStore } from './store.ts'
import type { Values } from './values.ts'

/** What the daemon gives this folder. Call the functions at each use: their answers change while it runs. */
export interface AuthContext {
  store: AuthStore
  values: Values
  log: Logger
  config(): AccessConfig & { ownerPassword: string; staticToken: string }
  /** The public URL, or the loopback address while there is none. */
  issuer(): string
}
