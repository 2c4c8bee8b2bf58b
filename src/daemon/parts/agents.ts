import { Agents } from '../../agents/agents.ts'
import { AppServer } from '../../agents/codex/app-server.ts'
import { createCompletions } from '../../agents/codex/index.ts'
import { dialProxy, dialSocket, ownLine, sharedLine } from '../../agents/codex/lines.ts'
import { addAgentRoutes, keepAgentsOut } from '../../agents/routes.ts'
import { agentsToken, type HeldResults } from '../../contract/agents.ts'
import type { Gateway } from '../../gateway/gateway.ts'
import { dshHome } from '../../programs/dsh-home.ts'
import { requireCodex } from '../../programs/find-codex.ts'
import { DshChooser } from '../agent-dsh.ts'
import type { Daemon } from '../daemon.ts'

export async function wireAgents(daemon: Daemon, gateway: Gateway): Promise<{ agents: Agents; held(): HeldResults }> {
  const { home, settings, journal, clock, log } = daemon
  const token = agentsToken(home)
  daemon.secrets.push(() => [token])
  const chooser = new DshChooser(home, clock)
  const agents = new Agents({
    home,
    dshHome: dshHome(),
    journal,
    clock,
    log,
    config: () => settings.config.agents,
    routes: () => settings.routes,
    requests: () => gateway.open(),
    secrets: () => daemon.secrets.flatMap((values) => values()).filter(Boolean),
    findDsh: (kind) => chooser.find(kind),
  })

  const dial: typeof dialSocket =
    process.platform === 'win32' ? (codexHome) => dialProxy(requireCodex(home).command, codexHome) : dialSocket
  const connect = (codexHome: string): Promise<AppServer> => AppServer.open(sharedLine(codexHome, dial))
  const startOwn = async (codexHome: string): Promise<AppServer> =>
    AppServer.open(ownLine(requireCodex(home).command, codexHome), true)
  const onHeldChange = (agentId: string): void => void agents.runs.emit('change', agentId)
  const completions = createCompletions({ journal, clock, log, agents: agents.reader, connect, startOwn, onHeldChange })
  agents.extensions.push(completions)
  daemon.onListening.push(completions.resume)
  daemon.onClose.push(completions.close)

  await agents.recover()
  addAgentRoutes(daemon.controlApp, agents, { token, log, hostKind: () => chooser.knownKind() })
  for (const app of [daemon.controlApp, daemon.publicApp]) keepAgentsOut(app, agents)
  daemon.onListening.push(() => agents.runs.open())
  settings.on('change', () => agents.runs.dispatch())
  daemon.onClose.push(async () => void (await Promise.all([agents.shutDown(), chooser.close()])))
  return { agents, held: completions.held }
}
