import type { Advice, Failure } from '../base/errors.ts'
import type { AccessStatus } from './access.ts'
import type { AgentsStatus } from './agents.ts'
import type { Overview } from './overview.ts'

/** `GET /v1/status`. It holds no secret and no snapshot text. */
export interface Status extends Overview, AccessStatus {
  version: string
  pid: number
  startedAt: number
  port: number
  controlPort: number
  agents: AgentsStatus
  /** What needs the user's attention, each with its fix. */
  problems: string[]
  /** The same, with each problem and its fix apart. */
  advice: Advice[]
}

export interface SupervisorStatus {
  pid: number
  /** Whether it runs as `start --foreground`, as under a login service. */
  foreground: boolean
  /** How often it has started the daemon again after a failure. */
  restarts: number
  /** Why the daemon is not running. */
  failure: Failure | null
}

/** What `dsh-fusion status --json` prints. */
export type StatusReport = { home: string; supervisor: SupervisorStatus | null } & (
  | ({ running: true } & Status)
  | { running: false; problems: string[]; advice: Advice[] }
)
