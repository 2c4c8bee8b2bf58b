// For the tools that take one agent or several, so that a review of many needs few calls.
import { z } from 'zod'
import { FusionError, messageOf } from '../base/errors.ts'
import type { Agents } from './agents.ts'
import { clip, REPLY_BYTES } from './text.ts'

/** As many as one reply can speak of. */
const MOST_AGENTS = 20

interface Which {
  agent_id?: string
  agent_ids?: string[]
}

export function oneOrSeveral(agent_id: z.ZodString) {
  const agent_ids = z.array(z.string().trim().min(1).max(200)).min(1).max(MOST_AGENTS)
  return {
    agent_id: agent_id.optional(),
    agent_ids: agent_ids.optional().describe('Several agents, in order, in place of `agent_id`.'),
  }
}

/**
 * The reply of `act` for `agent_id`, or `results` with one for each of `agent_ids`. A wrong id fails the call before
 * anything is done. After that, one agent's failure is its `error`, and the others go on. `bytes` is a reply's room.
 */
export async function forEachAgent(
  agents: Agents,
  { agent_id, agent_ids }: Which,
  act: (id: string, bytes: number) => Promise<object>,
): Promise<object> {
  const room = REPLY_BYTES - 300
  if (agent_id && !agent_ids) return act(agent_id, room)
  if (!agent_ids) throw new FusionError('bad_request', 'Give `agent_id` or `agent_ids`.')
  const ids = new Set([agent_id ?? [], agent_ids].flat().map((id) => agents.store.find(id).id))
  const results: object[] = []
  for (const id of ids) {
    const bytes = Math.floor(room / ids.size)
    results.push(await act(id, bytes).catch((error) => ({ agent_id: id, error: clip(messageOf(error), bytes - 50) })))
  }
  return { results }
}
