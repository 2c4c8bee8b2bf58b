// The plugin that holds the barriers in any DSH that hosts agents. It imports nothing of DSH and changes none of its
// code: it uses its hooks for tools, and provides services in front of DSH's own.
import { connect } from 'node:net'
import { JSONRPCServer } from 'json-rpc-2.0'
import { jsonLines } from '../../base/lines.ts'
import { GUARD_METHODS, type GuardConfig } from '../../contract/agents-guard.ts'
import type { Untyped } from '../services.ts'
import { Guard } from './guard.ts'

export const name = 'dsh-fusion-guard'

/** Returns what hangs up. */
function takeOrders(guard: Guard, { port, token }: NonNullable<GuardConfig['link']>): () => void {
  const server = new JSONRPCServer({ errorListener() {} })
  server.addMethod('ready', () => guard.ready())
  server.addMethod('confine', (params) => guard.confine(GUARD_METHODS.confine.parse(params)))
  server.addMethod('release', (params) => guard.release(GUARD_METHODS.release.parse(params).sessionId))
  const socket = connect({ port, host: '127.0.0.1', noDelay: true }).unref()
  socket.write(`${token}\n`)
  const serve = async (): Promise<void> => {
    for await (const line of jsonLines(socket)) socket.write(`${JSON.stringify(await server.receiveJSON(line))}\n`)
  }
  // The daemon sees the line close, and sends no further task.
  const hangUp = (): void => void socket.destroy()
  socket.on('error', hangUp)
  serve().then(hangUp, hangUp)
  return hangUp
}

export function apply(ctx: Untyped, { mark, link }: GuardConfig): void {
  const guard = new Guard(ctx, mark)
  ctx.provide('dshFusionGuard', guard)
  if (link) ctx.effect(() => takeOrders(guard, link))
}
