import { Agents } from '../../agents/agents.ts'
import { AppServer, dialProxy, dialSocket } from '../../agents/codex/app-server.ts'
import { createCompletions } from '../../agents/codex/index.ts'
import { addAgentRoutes, keepAgentsOut } from '../../agents/routes.ts'
import { type AgentView, agentsToken, type RunResult } from '../../contract/agents.ts'
import { requireAgentDsh } from '../agent-dsh.ts'
import type { Daemon } from '../daemon.ts'
import { requireCodex } from '../find-codex.ts'
import { dshHome } from '../find-dsh.ts'

export interface AgentsPart {
  /** Queued and running agents first, then the most recently changed. */
  list(limit: number): AgentView[]
  /** The result of its latest run, once that has ended. */
  result(id: string): RunResult | undefined
  interrupt(id: string): Promise<AgentView>
  /** Returns a function that unsubscribes. It fires for every step of every agent, so coalesce. */
  onChange(listener: () => void): () => void
}

export async function wireAgents(daemon: Daemon): Promise<AgentsPart> {
  const { home, settings, journal, clock, log } = daemon
  const token = agentsToken(home)
  daemon.secrets.push(() => [token])
  const agents = new Agents({
    home,
    dshHome: dshHome(),
    journal,
    clock,
    log,
    config: () => settings.config.agents,
    secrets: () => daemon.secrets.flatMap((values) => values()).filter(Boolean),
    findDsh: () => requireAgentDsh(home),
  })

  const dial: typeof dialSocket =
    process.platform === 'win32' ? (codexHome) => dialProxy(requireCodex(home).command, codexHome) : dialSocket
  const connect = (codexHome: string): Promise<AppServer> => AppServer.open(codexHome, dial)
  const completions = createCompletions({ journal, clock, log, agents, connect })
  agents.extensions.push(completions)
  daemon.onListening.push(completions.resume)
  daemon.onClose.push(completions.close)

  agents.recover()
  addAgentRoutes(daemon.controlApp, agents, token, log)
  for (const app of [daemon.controlApp, daemon.publicApp]) keepAgentsOut(app, agents)
  settings.on('change', () => agents.runs.dispatch())
  daemon.reporters.push(() => ({ agents: { ...agents.runs.counts(), hostPid: agents.host.pid } }))
  daemon.onClose.push(() => agents.shutDown())
  return {
    list: (limit) => agents.list({}, limit),
    result(id) {
      const view = agents.view(id)
      return agents.result(view.id, view.run)
    },
    interrupt: (id) => agents.interrupt(id),
    onChange(listener) {
      agents.runs.on('change', listener)
      return () => agents.runs.off('change', listener)
    },
  }
}
