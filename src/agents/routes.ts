import type { Socket } from 'node:net'
import type { FastifyInstance, FastifyRequest } from 'fastify'
import type { Logger } from 'pino'
import { z } from 'zod'
import { FusionError } from '../base/errors.ts'
import { bearerToken, sameSecret } from '../base/secrets.ts'
import { AGENTS_MCP_PATH } from '../contract/agents.ts'
import type { Agents } from './agents.ts'
import { comesFromAgent } from './hosts/agent-processes.ts'
import type { createAgentsMcp } from './mcp.ts'
import { agentTools } from './tools.ts'

/** The longest task, at six bytes a character. */
const BODY_BYTES = 2 * 1024 * 1024

/** The MCP endpoint, and for the CLI each tool as `POST /v1/agents/<tool without dsh_>`. */
export function addAgentRoutes(app: FastifyInstance, agents: Agents, token: string, log: Logger): void {
  const tools = agentTools(agents)
  let mcp: Promise<ReturnType<typeof createAgentsMcp>> | undefined
  const admits = (request: FastifyRequest): boolean => sameSecret(bearerToken(request.headers.authorization), token)
  app.all(AGENTS_MCP_PATH, { config: { admits }, bodyLimit: BODY_BYTES }, async (request, reply) => {
    const all = (): typeof tools => [...tools, ...agents.extensions.flatMap((extension) => extension.tools ?? [])]
    mcp ??= import('./mcp.ts').then((module) => module.createAgentsMcp(all(), agents.extensions, log))
    await (await mcp)(request, reply)
  })

  for (const tool of tools) {
    app.post(`/v1/agents/${tool.name.replace('dsh_', '')}`, { bodyLimit: BODY_BYTES }, async (request, reply) => {
      const gone = new AbortController()
      reply.raw.once('close', () => gone.abort())
      return tool.run(tool.input.parse(request.body ?? {}), {
        caller: { meta: {} },
        signal: gone.signal,
        progress() {},
      })
    })
  }
  app.post('/v1/agents/result', (request) => {
    const { agent_id, run } = z.object({ agent_id: z.string(), run: z.int().optional() }).parse(request.body)
    const view = agents.view(agent_id)
    const result = agents.store.result(view.id, run ?? view.run, true)
    if (result) return result
    const fix = `It is ${view.status}, at run ${view.run}. Use \`dsh-fusion agents wait ${view.id}\`.`
    throw new FusionError('not_found', `Agent ${view.id} has no result for run ${run ?? view.run}. ${fix}`)
  })
  app.post('/v1/agents/check', () => agents.probe())
  app.post('/v1/agents/gc', (request) => ({
    removed: agents.collect(z.object({ days: z.number().min(0) }).parse(request.body).days),
  }))
}

/** Refuses every call from an agent's command, whatever token it shows. Checked once for each connection. */
export function keepAgentsOut(app: FastifyInstance, agents: Agents): void {
  const verdicts = new WeakMap<Socket, boolean>()
  app.addHook('onRequest', async ({ socket }, reply) => {
    if (!agents.host.inhabited) return
    if (!verdicts.has(socket)) verdicts.set(socket, comesFromAgent(socket))
    if (!verdicts.get(socket)) return
    const message = 'A delegated agent may not call dsh-fusion. Report what you need to whoever started you.'
    await reply
      .code(403)
      .header('connection', 'close')
      .send({ error: { code: 'unauthorized', message } })
  })
}
