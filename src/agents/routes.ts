import type { Socket } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import type { FastifyInstance, FastifyRequest } from 'fastify'
import type { Logger } from 'pino'
import { FusionError } from '../base/errors.ts'
import { onFirstUse } from '../base/on-first-use.ts'
import { bearerToken, sameSecret } from '../base/secrets.ts'
import { AGENTS_MCP_PATH, type HostKind } from '../contract/agents.ts'
import type { ControlRoute, ReplyOf } from '../contract/control-routes.ts'
import { addRoute, type Handler } from '../contract/control-server.ts'
import type { Agents } from './agents.ts'
import { comesFromAgent } from './host/agent-processes.ts'
import { agentTools } from './tools.ts'

/** Room for the longest task, even if JSON escapes each of its characters in six bytes. */
const BODY_BYTES = 2 * 1024 * 1024

/** How long `status` waits for the space used. The measuring goes on, and a later call gets its figure. */
const MEASURE_MS = 2000

type ToolRoute = Exclude<ControlRoute & `POST /v1/agents/${string}`, `${string}/${'result' | 'check' | 'gc'}`>

interface RouteOptions {
  token: string
  log: Logger
  /** The kind of DSH that a new agent would get, if that is known. */
  hostKind(): Promise<HostKind | undefined>
}

/** The MCP endpoint, and for the CLI each tool as `POST /v1/agents/<tool without dsh_>`. */
export function addAgentRoutes(app: FastifyInstance, agents: Agents, { token, log, hostKind }: RouteOptions): void {
  const tools = agentTools(agents)
  const mcp = onFirstUse(async () => {
    const all = [...tools, ...agents.extensions.flatMap((extension) => extension.tools ?? [])]
    return (await import('./mcp.ts')).createAgentsMcp(all, agents.extensions, log, hostKind)
  })
  const admits = (request: FastifyRequest): boolean => sameSecret(bearerToken(request.headers.authorization), token)
  app.all(AGENTS_MCP_PATH, { config: { admits }, bodyLimit: BODY_BYTES }, async (request, reply) => {
    await (await mcp())(request, reply)
  })

  for (const tool of tools) {
    const handler: Handler<ToolRoute> = async ({ input, reply }) => {
      const gone = new AbortController()
      reply.raw.once('close', () => gone.abort())
      const { _meta, ...args } = Object(input)
      const call = { caller: { meta: Object(_meta) }, signal: gone.signal, progress() {} }
      return (await tool.handle(tool.input.parse(args), call)) as ReplyOf<ToolRoute>
    }
    addRoute(app, `POST /v1/agents/${tool.name.replace('dsh_', '')}` as ToolRoute, handler, { bodyLimit: BODY_BYTES })
  }
  addRoute(app, 'POST /v1/agents/result', ({ input: { agent_id, run } }) => {
    const view = agents.reader.view(agent_id)
    const result = agents.reader.result(view.id, run ?? view.run, true)
    if (result) {
      agents.seen(view.id, result.run)
      return result
    }
    const fix = `It is ${view.status}, at run ${view.run}. Use \`dsh-fusion agents wait ${view.id}\`.`
    throw new FusionError('not_found', `Agent ${view.id} has no result for run ${run ?? view.run}.`, fix)
  })
  addRoute(app, 'POST /v1/agents/check', () => agents.probe())
  addRoute(app, 'POST /v1/agents/gc', async ({ input }) => {
    const unapplied = agents.reader.unapplied()
    const removed = await agents.collect(input.days, input.force)
    const givenUp = unapplied.filter(({ agentId }) => !agents.store.has(agentId))
    const kept = unapplied.filter(({ agentId, isClosed }) => isClosed && agents.store.has(agentId))
    return { removed, ...(givenUp.length > 0 && { givenUp }), ...(kept.length > 0 && { kept }) }
  })
  addRoute(app, 'GET /v1/agents/work', async () => {
    const space = await Promise.race([agents.spaceUsed(), sleep(MEASURE_MS, null, { ref: false })])
    return { unapplied: agents.reader.unapplied(), space }
  })
}

/** Refuses every call from an agent's command, whatever token it shows. Checked once for each connection. */
export function keepAgentsOut(app: FastifyInstance, agents: Agents): void {
  const verdicts = new WeakMap<Socket, boolean>()
  app.addHook('onRequest', async ({ socket }, reply) => {
    if (!agents.host.commandsMayBeAlive) return
    if (!verdicts.has(socket)) verdicts.set(socket, comesFromAgent(socket))
    if (!verdicts.get(socket)) return
    const fix = 'Report what you need to whoever started you.'
    const error = new FusionError('unauthorized', 'A delegated agent may not call dsh-fusion.', fix)
    await reply.code(403).header('connection', 'close').send({ error })
  })
}
