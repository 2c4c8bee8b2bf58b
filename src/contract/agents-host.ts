// What the daemon and the agent host, our plugin inside DSH, say to each other over Node's IPC channel.
import type { Permission } from './agents.ts'

/** In every agent's environment, with the state folder as its value. */
export const AGENT_MARKER = 'FUSION_AGENT_OF'

/** The plugin's row in DSH's config. */
export interface HostConfig {
  /** A file from which DSH's own packages resolve. */
  resolveFrom: string
  /** On Linux, the hard limit on file locks that marks a sandboxed command. See agents/agent-processes.ts. */
  mark: number
}

export interface AgentChoices {
  provider: string
  model: string | null
  effort: string | null
  preset: string | null
  permission: Permission
}

/** What a sandboxed agent is kept from, beyond DSH's own sandbox. */
export interface Confinement {
  /** Real paths of files and folders that it may not read. */
  hidden: string[]
  network: boolean
}

export interface RunOrder extends AgentChoices {
  sessionId: string
  name: string
  cwd: string
  /** The conversation under which DSH Web lists the agent. */
  parent: { sessionId: string; cwd: string }
  /** Whether an earlier run may have saved the conversation, and whether one is known to have. */
  saved: 'no' | 'maybe' | 'yes'
  task: string
  remindSeconds: number
  confinement: Confinement
}

export interface HostMethods {
  /** Fills in DSH's defaults, and fails for a choice that DSH does not have. */
  check(choices: AgentChoices): Promise<AgentChoices>
  /** False when the provider is DeepSeek's and DSH has no key under the usual name. */
  hasKey(input: { provider: string }): Promise<boolean>
  /** Returns once the run is over and the agent is saved and released. */
  run(order: RunOrder): Promise<{ stopped: boolean }>
  /** False when the run is past the point where it would read the text. */
  steer(input: { sessionId: string; text: string }): Promise<boolean>
  interrupt(input: { sessionId: string }): Promise<void>
}

export interface HostCall {
  id: number
  method: keyof HostMethods
  input: unknown
}

/** An event of DSH's session log. Only agents/dsh-log.ts looks inside. */
export interface LogEvent {
  type: string
  data: unknown
}

export type HostNotice =
  /** `child` is set for an event of one of the agent's own subagents. */
  | { type: 'log'; sessionId: string; event: LogEvent; child?: string }
  /** The task is in the saved conversation. */
  | { type: 'saved'; sessionId: string }
  | { type: 'waiting'; sessionId: string; reason: string }

export type HostMessage =
  | { type: 'ready' }
  | { type: 'unsupported'; reason: string }
  | { type: 'reply'; id: number; value?: unknown; error?: string }
  | HostNotice
