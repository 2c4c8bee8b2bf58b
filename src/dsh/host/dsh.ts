// DSH as the agent host reaches it. Only this file, choices.ts and sessions.ts call into DSH.
// Tested against 0.1.0-rc.8, and read against 0.1.1-rc.2. A later DSH has other calls, and hosts agents over ACP.
import { createRequire } from 'node:module'
import { pathToFileURL } from 'node:url'
import type { Guard } from '../guard/guard.ts'
import { lacking, servicesOf, type Untyped } from '../services.ts'

const NEEDED = {
  agents: ['create', 'resume', 'list'],
  agentPresets: ['resolve', 'mount'],
  dshFusionGuard: ['confine'],
  jobs: ['list', 'onJobsChanged'],
  llm: ['listProviders', 'listModels', 'resolveModelInfo'],
  permissionPresets: ['set'],
  sessionPersistence: ['inspect'],
  sessions: ['flush'],
  sessionTitle: ['rename'],
}

/** DSH's services, the plugin's context, what DSH's packages export, and our guard. */
export type Dsh = Record<keyof typeof NEEDED | 'ctx' | 'exports', Untyped> & { guard: Guard }

/** Waits for DSH to boot. Throws what this DSH lacks. */
export async function connect(ctx: Untyped, resolveFrom: string): Promise<Dsh> {
  await ctx.get('loader')?.await()
  const { resolve } = createRequire(resolveFrom)
  const load = (name: string): Promise<object> => import(pathToFileURL(resolve(`@deepseek-ai/dsh-${name}`)).href)
  const exports = Object.assign({}, ...(await Promise.all(['agent', 'llm', 'subagent'].map(load))))
  const missing = [
    ...['installModelSelection', 'createUserMessage', 'SUBAGENT_DESCRIPTOR_VERSION'].filter((name) => !exports[name]),
    ...lacking(ctx, NEEDED),
  ]
  if (missing.length > 0) throw new Error(`it lacks ${missing.join(', ')}`)
  const guard: Guard = ctx.get('dshFusionGuard')
  await guard.ready()
  return Object.assign(servicesOf(ctx, NEEDED), { ctx, exports, guard })
}

type Around = (original: () => Untyped, args: Untyped[]) => unknown

/** For methods on which DSH has no hook. A service is seen through proxies, so the wrapper goes on its class. */
export function wrap(service: Untyped, method: string, around: Around): void {
  let owner = Object.getPrototypeOf(service)
  while (!Object.hasOwn(owner, method)) owner = Object.getPrototypeOf(owner)
  const original = owner[method]
  owner[method] = function (this: unknown, ...args: unknown[]): unknown {
    return around(() => original.apply(this, args), args)
  }
}
