import { onFirstUse } from '../../base/on-first-use.ts'
import { Calls } from '../../brain/calls.ts'
import type { Endpoint, Extras } from '../../brain/endpoint.ts'
import { LIMITS } from '../../config/limits.ts'
import type { Subjects } from '../../dashboard/routes.ts'
import type { Daemon } from '../daemon.ts'

/** What chats and their cards call on the public listener. */
export function wireEndpoint({ publicApp, log }: Daemon, { gateway, brains, access }: Subjects, extras: Extras): void {
  // The MCP library is slow to load, and whoever waits for the daemon's start has no need of it.
  const load = onFirstUse(
    async (): Promise<Endpoint> =>
      (await import('../../brain/endpoint.ts')).createEndpoint({
        calls: new Calls(gateway, brains),
        extras,
        securitySchemes: (authorization) => access.securitySchemes(authorization),
        onError: (error) => log.error({ err: error }, 'a tool call failed'),
      }),
  )
  publicApp.route({
    method: ['GET', 'POST', 'DELETE'],
    url: '/brain-mcp',
    onRequest: access.guard,
    preHandler: access.witness,
    bodyLimit: LIMITS.callBytes,
    async handler(request, reply) {
      const endpoint = await load()
      await endpoint(request.raw, reply.hijack().raw, request.body)
    },
  })
}
