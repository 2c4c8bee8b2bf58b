// A run's steps and its result, as the journal keeps them and as callers get them.
import { z } from 'zod'

const END_STATUSES = ['completed', 'interrupted', 'error', 'context_exhausted', 'limit_reached'] as const

/** Between runs an agent has the status in which its last one ended. `idle` is an attached agent that has had no run. */
export const AGENT_STATUSES = ['queued', 'running', 'idle', ...END_STATUSES, 'closed'] as const
export type AgentStatus = (typeof AGENT_STATUSES)[number]

/** What the checkpoints say of a run. Paths start from the agent's folder. */
export const workReportSchema = z.object({
  files_changed: z.array(z.string()),
  /** Files in which its work and somebody else's collide. */
  conflicts: z.array(z.string()).optional(),
  /** Files that changed in the folder while none of its tools was at work. */
  changed_by_others: z.array(z.string()).optional(),
  /** For a run in a copy: whether its work is in the folder. */
  merged: z.boolean().optional(),
  /** That copy, while it has something that the folder has not. */
  copy: z.string().optional(),
  /** What the lists cannot say. */
  note: z.string().optional(),
})
export type WorkReport = z.infer<typeof workReportSchema>

/** What is added to a command that failed. */
const failure = {
  /** Its last lines. */
  output: z.string().optional(),
  /** The sandbox refused it something. */
  denied: z.literal(true).optional(),
}

/** How one run ended, short enough for a parent's context: its JSON stays under 8,000 bytes. */
export const runResultSchema = z.object({
  agent_id: z.string(),
  name: z.string(),
  run: z.int(),
  status: z.enum(END_STATUSES),
  /** Set when a crash or a stop of the daemon or of DSH interrupted the run, and nobody asked for that. */
  crashed: z.literal(true).optional(),
  /** The final message. Only a completed run has one. */
  answer: z.string().optional(),
  error: z.string().optional(),
  ...workReportSchema.shape,
  commands: z.array(z.object({ command: z.string(), exit_code: z.number().nullable(), ...failure })),
  /** A step is one reply of the model, a subagent's too. Unknown for a run that the daemon's end cut short. */
  usage: z
    .object({ steps: z.int(), input_tokens: z.number(), output_tokens: z.number(), seconds: z.number() })
    .optional(),
  /** Set when something above was shortened: the file that holds all of it. */
  full_result: z.string().optional(),
  /** How many files and commands the shortened lists leave out. */
  omitted: z.object({ files: z.int(), commands: z.int() }).optional(),
  /** What the parent can do now. */
  next: z.string(),
})
export type RunResult = z.infer<typeof runResultSchema>

/** One step of a run. */
export const agentEventSchema = z.object({
  kind: z.enum(['task', 'message', 'tool', 'command', 'file', 'waiting', 'end']),
  /** For a `command` its command line, and for a `file` the path that changed. */
  text: z.string(),
  /** How a `command` ended. Without it, the command has only begun. Null when DSH's log has no code. */
  exit_code: z.number().nullable().optional(),
  ...failure,
})
export type AgentEvent = z.infer<typeof agentEventSchema>
