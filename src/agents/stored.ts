// The JSON in the agents' tables. A damaged value reads as a report of the damage, since the daemon's start, the
// agent's later runs and its parent's other results all read past it.
import { z } from 'zod'
import { type AgentEvent, EVENT_KINDS, OUTCOMES, type RunResult } from '../contract/agents.ts'
import { jsonColumn } from '../journal/json-column.ts'

const exitCode = z.number().nullable()

const resultColumn = jsonColumn<RunResult>(
  'agent_runs',
  z.object({
    agent_id: z.string(),
    name: z.string(),
    run: z.int(),
    status: z.enum(OUTCOMES),
    crashed: z.literal(true).optional(),
    answer: z.string().optional(),
    error: z.string().optional(),
    files_changed: z.array(z.string()),
    commands: z.array(z.object({ command: z.string(), exit_code: exitCode })),
    note: z.string().optional(),
    full_result: z.string().optional(),
    omitted: z.object({ files: z.int(), commands: z.int() }).optional(),
    next: z.string(),
  }),
  'How this run ended, and what it changed, is not known.',
)

const eventColumn = jsonColumn<AgentEvent>(
  'agent_events.event',
  z.object({ kind: z.enum(EVENT_KINDS), text: z.string(), exit_code: exitCode.optional() }),
  "DSH's own log of the conversation has this step.",
)

export function readResult(json: string, agentId: string, run: number): RunResult {
  return resultColumn(
    json,
    ({ message }): RunResult => ({
      ...{ agent_id: agentId, name: agentId, run, status: 'error', error: message, files_changed: [], commands: [] },
      next: 'The conversation is whole. Ask the agent for its report again with dsh_followup.',
    }),
  )
}

export function readEvent(json: string): AgentEvent {
  return eventColumn(json, ({ message }): AgentEvent => ({ kind: 'message', text: message }))
}
