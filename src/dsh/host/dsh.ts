// DSH as the agent host reaches it. Only this file, barriers.ts, choices.ts and sessions.ts call into DSH.
// Tested against 0.1.0-rc.8, and read against 0.1.1-rc.2.
// By 0.2.2 DSH has other calls for jobs and saved sessions, and file tools that tool-guard.ts does not know.
import { createRequire } from 'node:module'
import { pathToFileURL } from 'node:url'

/** DSH's types change with its version and are no dependency of ours, so `connect` checks its shape at run time. */
// biome-ignore lint/suspicious/noExplicitAny: see above
export type Untyped = any

const NEEDED = {
  agents: ['create', 'resume', 'list'],
  agentPresets: ['resolve', 'mount'],
  fs: ['processPath', 'stat', 'readText', 'streamText', 'readBytes'],
  jobs: ['list', 'onJobsChanged'],
  llm: ['listProviders', 'listModels', 'resolveModelInfo'],
  permissionPresets: ['set'],
  sandbox: ['confine'],
  sandboxPolicy: ['resolve'],
  sessionPersistence: ['inspect'],
  sessions: ['flush'],
  sessionTitle: ['rename'],
  subprocess: ['spawn', 'spawnTerminal'],
  tools: ['execute', 'guard', 'schemas'],
}

/** DSH's services, the plugin's context, and what DSH's packages export. */
export type Dsh = Record<keyof typeof NEEDED | 'ctx' | 'exports', Untyped>

/** Waits for DSH to boot. Throws what this DSH lacks. */
export async function connect(ctx: Untyped, resolveFrom: string): Promise<Dsh> {
  await ctx.get('loader')?.await()
  const { resolve } = createRequire(resolveFrom)
  const load = (name: string): Promise<object> => import(pathToFileURL(resolve(`@deepseek-ai/dsh-${name}`)).href)
  const exports = Object.assign({}, ...(await Promise.all(['agent', 'llm', 'subagent'].map(load))))
  const missing = [
    ...['installModelSelection', 'createUserMessage', 'SUBAGENT_DESCRIPTOR_VERSION'].filter((name) => !exports[name]),
    ...Object.entries(NEEDED).flatMap(([service, methods]) =>
      methods.filter((method) => !ctx.get(service)?.[method]).map((method) => `${service}.${method}`),
    ),
  ]
  if (missing.length > 0) throw new Error(`it lacks ${missing.join(', ')}`)
  // Looked up at each use, since DSH replaces a service whose config changes.
  const services = Object.keys(NEEDED).map((name) => [name, { get: () => ctx.get(name) }])
  return Object.create({ ctx, exports }, Object.fromEntries(services))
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
