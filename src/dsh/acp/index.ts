// Our extension to ACP, in every DSH that hosts agents. It does what the protocol has no words for: it hands the guard
// its orders, steers, counts steps, runs a check, lists models without a session, and tells the daemon what an agent does.
import { connect } from 'node:net'
import { jsonLines } from '../../base/lines.ts'
import { type RpcMethods, RpcPeer } from '../../base/rpc.ts'
import { EXTENSION_CALLS, type ExtensionCalls, type ExtensionConfig } from '../../contract/agents-acp.ts'
import { type Context, requireMethods, service } from '../services.ts'
import { Catalog } from './catalog.ts'
import { loadIfMissing } from './providers.ts'
import { Runs } from './runs.ts'

export const name = 'dsh-fusion-acp'

const NEEDED = {
  agents: ['get'],
  dshFusionGuard: ['confine'],
  llm: ['listProviders', 'listModels', 'resolveModelInfo'],
  sessions: ['flush'],
}

/** The daemon checks what these return. */
type Methods = { [Name in keyof ExtensionCalls]: (input: ExtensionCalls[Name]['input']) => unknown }

function methodsFor(ctx: Context, { ourServer }: ExtensionConfig): Methods {
  const catalog = new Catalog(ctx, ourServer)
  const runs = new Runs(ctx)
  return {
    async ready() {
      await ctx.get('loader')?.await()
      requireMethods(ctx, NEEDED)
      service(ctx, 'dshFusionGuard').requireBarriers()
      // DSH's own server needs a provider to be there before it opens a session on it.
      if (!ourServer) await loadIfMissing(ctx, 'fusion')
    },
    check: ({ mayUseSignIn, ...choices }) => catalog.check(choices, mayUseSignIn),
    hasKey: ({ provider }) => catalog.hasKey(provider),
    permission: ({ sessionId }) => runs.permissionOf(sessionId),
    begin: ({ maxSteps, ...order }) => runs.begin(order, maxSteps),
    steer: ({ sessionId, text }) => runs.steer(sessionId, text),
    execute: ({ sessionId, command }) => runs.execute(sessionId, command),
    kill: ({ sessionId }) => runs.kill(sessionId),
    end: ({ sessionId }) => runs.end(sessionId),
  }
}

function withCheckedInput(methods: Methods): RpcMethods {
  const checked = Object.entries(EXTENSION_CALLS).map(([name, { input }]) => {
    const method = methods[name as keyof Methods] as (input: unknown) => unknown
    return [name, (params: unknown) => method(input.parse(params))]
  })
  return Object.fromEntries(checked)
}

export function apply(ctx: Context, config: ExtensionConfig): void {
  const methods = withCheckedInput(methodsFor(ctx, config))
  ctx.effect(() => {
    const socket = connect({ port: config.port, host: '127.0.0.1', noDelay: true }).unref()
    socket.write(`${config.token}\n`)
    new RpcPeer(jsonLines(socket), socket, methods)
    // The daemon sees the line close, and sends no further task.
    return () => socket.destroy()
  })
}
