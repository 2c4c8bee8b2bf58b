import type { AgentEvent, Permission } from '../contract/agents.ts'
import type { Caller } from './extension.ts'
import type { Ending } from './hosts/dsh-log.ts'
import type { Agent } from './store.ts'

export type SendMode = 'queue' | 'steer'

/** A task for a host, and where it reports. */
export interface Assignment {
  agent: Agent
  run: number
  task: string
  mode: SendMode
  caller: Caller
  /** Throws if the caller who sent the task may not use an agent with this permission. */
  admit(permission: Permission): void
  record(events: AgentEvent[]): void
  /** The task is in DSH's session. */
  saved(): void
}

/** A run under way, in the agent host or in DSH Web. */
export interface Execution {
  ended: Promise<Ending>
  /** False when it came too late to join this run. */
  steer(text: string): Promise<boolean>
  interrupt(): Promise<void>
  /** Ends the run for us. A session in DSH Web goes on. */
  leave(): Promise<void>
}
