import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { newSecret } from '../base/secrets.ts'
import { createFile } from '../base/write-file.ts'

/** From least to most. */
export const PERMISSIONS = ['read-only', 'workspace-write', 'danger-full-access'] as const
export type Permission = (typeof PERMISSIONS)[number]

/** The MCP endpoint on the control listener. */
export const AGENTS_MCP_PATH = '/agents-mcp'

export function agentsTokenFile(home: string): string {
  return join(home, 'agents-token')
}

/** The lasting bearer token that opens `AGENTS_MCP_PATH` and nothing else. Made on first use, in an existing folder. */
export function agentsToken(home: string): string {
  createFile(agentsTokenFile(home), newSecret())
  return readFileSync(agentsTokenFile(home), 'utf8').trim()
}

export const OUTCOMES = ['completed', 'interrupted', 'error', 'context_exhausted'] as const
export type Outcome = (typeof OUTCOMES)[number]

/** Between runs an agent has the outcome of its last one. `idle` is an attached agent that has had no run. */
export const AGENT_STATUSES = ['queued', 'running', 'idle', ...OUTCOMES, 'closed'] as const
export type AgentStatus = (typeof AGENT_STATUSES)[number]

export interface AgentView {
  id: string
  /** The caller's name for it, or the start of its first task. */
  name: string
  status: AgentStatus
  /** The number of its latest run. Each task is one run, and the first is 1. */
  run: number
  cwd: string
  provider: string
  model: string | null
  effort: string | null
  preset: string | null
  permission: Permission
  /** Set for a conversation that lives in DSH Web. */
  webUrl: string | null
  /** While it runs, its latest step in a line. */
  activity: string | null
  createdAt: number
  updatedAt: number
}

/** How one run ended, short enough for a parent's context: its JSON stays under 8,000 bytes. */
export interface RunResult {
  agent_id: string
  name: string
  run: number
  status: Outcome
  /** Set when a crash or a stop of the daemon or of DSH interrupted the run, and nobody asked for that. */
  crashed?: true
  /** The final message. Only a completed run has one. */
  answer?: string
  error?: string
  /** By DSH's file tools. Its log does not say what a command changed. */
  files_changed: string[]
  commands: { command: string; exit_code: number | null }[]
  /** Set when `files_changed` may be incomplete. */
  note?: string
  /** Set when something above was shortened: the file that holds all of it. */
  full_result?: string
  /** How many files and commands the shortened lists leave out. */
  omitted?: { files: number; commands: number }
  /** What the parent can do now. */
  next: string
}

export const EVENT_KINDS = ['task', 'message', 'tool', 'command', 'file', 'waiting', 'end'] as const

/** One step of a run. */
export interface AgentEvent {
  kind: (typeof EVENT_KINDS)[number]
  /** For a `command` its command line, and for a `file` the path that changed. */
  text: string
  /** How a `command` ended. Without it, the command has only begun. Null when DSH's log has no code. */
  exit_code?: number | null
}

/** The folder in `$DSH_HOME/profiles` that the agent host boots. */
export const HOST_PROFILE = 'dsh-fusion-agents'

export interface AgentsStatus {
  running: number
  queued: number
  /** The DSH process that hosts them, while it is up. */
  hostPid: number | null
}

/** `POST /v1/agents/check`. */
export interface AgentsProbe {
  /** DSH's version. */
  dsh: string
  provider: string
  model: string | null
  credentials: boolean
}
