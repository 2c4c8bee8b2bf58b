import type { Agents } from '../agents/agents.ts'
import type { routeAdder } from '../contract/control-server.ts'

/** What an agent's drawer reads and does. */
export function addAgentViews(add: ReturnType<typeof routeAdder>, agents: Agents): void {
  add('GET /dashboard/api/agents/:id', ({ id }) => {
    const agent = agents.view(id)
    return { agent, result: agents.result(agent.id, agent.run) ?? null }
  })
  add('POST /dashboard/api/agents/:id/interrupt', ({ id }) => agents.interrupt(id))
}
