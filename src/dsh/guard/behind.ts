// The patch moves DSH's own provider of a service into a scope of its own, which only this plugin shares. The guard
// then provides the service to everyone else, so without the guard DSH has no files, processes or sandbox at all.
import { type GuardedService, ownProvider } from '../../contract/agents-guard.ts'
import type { Untyped } from '../services.ts'

export const name = 'dsh-fusion-behind'

/** Runs in place of a method. `provider` is DSH's. */
export type Around = (provider: Untyped, method: string, args: Untyped[]) => unknown

export function apply(ctx: Untyped, { service }: { service: GuardedService }): void {
  ctx.provide(ownProvider(service), { provider: ctx.get(service) })
}

export function standBefore(ctx: Untyped, service: GuardedService, around: Around): void {
  const { provider } = ctx.get(ownProvider(service))
  const get = (_: unknown, key: string | symbol): unknown => {
    // By its symbols Cordis would find the provider's own methods.
    if (typeof key === 'symbol') return undefined
    const value = provider[key]
    return typeof value === 'function' ? (...args: Untyped[]) => around(provider, key, args) : value
  }
  ctx.provide(service, new Proxy({}, { get, has: (_, key) => key in provider }))
}
