import type { Logger } from 'pino'
import type { Clock } from '../../base/clock.ts'
import type { AgentsConfig } from '../../config/agents.ts'
import type { HostKind } from '../../contract/agents.ts'
import type { AgentChoices, Confinement } from '../../contract/agents-host.ts'
import type { Assignment, Execution } from '../execution.ts'

/** A DSH that may host agents. */
export interface AgentDsh {
  kind: HostKind
  command: [program: string, ...args: string[]]
  /** Its entry script, or its command where it has none that Node can read. */
  bin: string
  version: string
  /** Set when it must keep out of the user's DSH home. */
  ownHome?: string
}

export interface HostOptions {
  home: string
  dshHome: string
  clock: Clock
  log: Logger
  config(): AgentsConfig
  secrets(): string[]
  confinement(assignment: Assignment): Confinement
  /** Without a `kind`, the DSH for a new agent. Throws when there is none that may host it. */
  findDsh(kind?: HostKind): Promise<AgentDsh>
}

export type UserSession = AgentChoices & { cwd: string; title?: string }

/** Where agents run. */
export interface Host {
  /** DSH's, while it is up. */
  readonly pid: number | null
  /** Whether an agent's command may be running. */
  readonly commandsMayBeAlive: boolean
  /**
   * Fills in DSH's defaults, and fails for a choice that DSH does not have. If the caller named no provider, the
   * user's DeepSeek sign-in may stand in for an API key that they lack.
   */
  check(choices: AgentChoices, mayUseSignIn?: boolean): Promise<AgentChoices>
  /** Whether DSH can sign in to this provider. Null if it does not say. */
  hasKey(provider: string): Promise<boolean | null>
  /** A conversation that DSH has stored, and that `run` can continue. */
  findSession(sessionId: string): Promise<UserSession>
  run(assignment: Assignment): Execution
  /** Ends DSH now, unless it has work. */
  stopIfUnused(): Promise<void>
  /** Ends the commands that outlived a DSH. */
  killLeftovers(): void
  close(): Promise<void>
}
