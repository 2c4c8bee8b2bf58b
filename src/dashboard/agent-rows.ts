// What the dashboard says of an agent and of one of its runs, beyond what every client is told.

import type { Agents } from '../agents/agents.ts'
import type { AgentView, RunResult } from '../contract/agents.ts'
import type { AgentList, AgentRow, RunRecord } from '../contract/dashboard-agents.ts'
import type { Language } from '../contract/words/language.ts'

/** How many steps of a run a drawer lists. */
const MAX_STEPS = 200

export function agentRow(agents: Agents, agent: AgentView): AgentRow {
  const open = agents.runs.of(agent.id).map(({ run }) => run)
  const [current = agent.run, ...queued] = open
  const [last] = agent.status === 'running' ? agents.history.steps(agent.id, current, 1) : []
  const step = last ? { at: last.at, stage: last.stage, waits_for: last.waits_for } : null
  return { ...agent, current, queued: queued.length, step }
}

/** The first `count` agents, and beyond those all that are at work, so that none works unseen. */
export function agentList(agents: Agents, count: number): AgentList {
  const atWork = agents.store.count({ status: 'active' })
  const rows = agents.reader.list({}, Math.max(count, atWork)).map((agent) => agentRow(agents, agent))
  return { rows, total: agents.store.count(), atWork }
}

/** A run's result, with what we ourselves say in it in the page's language. */
export function resultIn(agents: Agents, id: string, run: number, language: Language): RunResult | null {
  const result = agents.reader.result(id, run)
  if (!result || language === 'en') return result ?? null
  const { error, note, check } = result
  const translated = (what: 'error' | 'check'): string | undefined => agents.history.translated(id, run, what, language)
  return {
    ...result,
    error: translated('error') ?? error,
    note: note && (agents.review.noteIn(id, run, language) ?? note),
    check: check && { ...check, note: translated('check') ?? check.note },
  }
}

export function runRecord(agents: Agents, id: string, run: number): RunRecord {
  const steps = agents.history.steps(id, run, MAX_STEPS + 1)
  const { answer, commands = [] } = agents.reader.result(id, run, true) ?? {}
  const tasks = agents.history.tasks(id, run)
  return { tasks, steps: steps.slice(-MAX_STEPS), hasEarlierSteps: steps.length > MAX_STEPS, answer, commands }
}
