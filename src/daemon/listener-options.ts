import type { FastifyServerOptions } from 'fastify'

function noSchemas(): never {
  throw new Error('Routes check their input with zod, and take no Fastify schema.')
}

/** For both listeners. */
export const LISTENER_OPTIONS: FastifyServerOptions = {
  // Polls and event streams never end by themselves.
  forceCloseConnections: true,
  // Fastify's own compilers would go unused, and loading them slows every start.
  schemaController: { compilersFactory: { buildValidator: noSchemas, buildSerializer: noSchemas } },
}
