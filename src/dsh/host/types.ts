// DSH as the rest of the host sees it, whatever its version.
import type { Permission } from '../../contract/agents.ts'

export interface ToolUse {
  name: string
  args: Record<string, unknown>
  cwd: string
  permission: Permission
}

export interface LiveAgent {
  send(text: string, mode: 'queue' | 'steer'): void
  cancel(): void
  whenIdle(): Promise<void>
  isIdle(): boolean
  /** Makes it read a job's end that DSH did not wake it for. False when there is none. */
  wakeForJob(): boolean
  /** The labels of the background jobs, and the number of subagents, whose end will wake it. */
  pending(): { jobs: string[]; subagents: number }
  save(): Promise<void>
  release(): Promise<void>
}

export interface AgentSetup {
  /** A standing note for the model. */
  note: string
  withholds(tool: string): boolean
}
