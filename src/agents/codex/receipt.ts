import type { RunResult } from '../../contract/agents.ts'
import type { AppServer } from './app-server.ts'
import type { Completion } from './store.ts'
import { COMPLETION_TOOL, findItem, type Item, SETTLE_MS, type Thread } from './thread.ts'

/** Starts with the agent and the run, which is how its item is found again. */
export function completionText({ agent_id, run, ...rest }: RunResult): string {
  return JSON.stringify({ agent_id, run, ...rest })
}

function carries({ agentId, run, callId }: Completion, item: Item): boolean {
  if (callId !== null) return item.id === callId && item.status !== 'inProgress'
  const start = `{"agent_id":${JSON.stringify(agentId)},"run":${run},`
  return item.type === 'functionCallOutput' && item.name === COMPLETION_TOOL && String(item.output).startsWith(start)
}

/** The wake-up or the tool call with which a result was sent, once the thread has recorded it. */
export function itemOf(server: AppServer, thread: Thread, row: Completion): Promise<Item | undefined> {
  return findItem(server, thread, row.since - SETTLE_MS, (item) => carries(row, item))
}

/** What became of a result that was sent. Codex drops one in silence if its turn is stopped before reading it. */
export async function receipt(
  server: AppServer,
  thread: Thread,
  row: Completion,
  now: number,
): Promise<'delivered' | 'lost' | 'open'> {
  const turn = thread.turns.find(({ id }) => id === row.turnId)
  const ended = Boolean(turn?.completedAt) || (row.turnId !== null && (thread.turns[0]?.id ?? '') > row.turnId)
  if (!ended && thread.status.type === 'active') return 'open'
  const item = await itemOf(server, thread, row)
  if (item) return item.error ? 'lost' : 'delivered'
  if (!ended && now - row.since < SETTLE_MS) return 'open'
  // A turn cannot get past a tool call without reading the reply, so only stopping it loses one.
  if (row.callId !== null) return ended && turn?.status === 'interrupted' ? 'lost' : 'delivered'
  return 'lost'
}
