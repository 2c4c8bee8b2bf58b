// The JSON in the agents' tables. A damaged value reads as a report of the damage, since the daemon's start, the
// agent's later runs and its parent's other results all read past it.
import { type AgentEvent, agentEventSchema, type RunResult, runResultSchema } from '../contract/agents-run.ts'
import { jsonColumn } from '../journal/json-column.ts'

const resultColumn = jsonColumn('agent_runs', runResultSchema, 'How this run ended, and what it changed, is not known.')
const eventColumn = jsonColumn(
  'agent_events.event',
  agentEventSchema,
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
