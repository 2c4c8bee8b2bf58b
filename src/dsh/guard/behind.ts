// The patch moves DSH's own provider of a service into a scope of its own, which only this plugin shares. The guard
// then provides the service to everyone else, so without the guard DSH has no files, processes or sandbox at all.
import type { GuardedService } from '../../contract/agents-guard.ts'
import type { Untyped } from '../services.ts'

export const name = 'dsh-fusion-behind'

/** Runs in place of a method. `own` is DSH's provider. */
export type Around = (own: Untyped, method: string, args: Untyped[]) => unknown

const handOver = (service: GuardedService): string => `dshFusionOwn_${service}`
const fronts = new WeakSet<object>()

export function apply(ctx: Untyped, { service }: { service: GuardedService }): void {
  ctx.provide(handOver(service), { own: ctx.get(service) })
}

export function standBefore(ctx: Untyped, service: GuardedService, around: Around): void {
  ctx.inject([handOver(service)], (scope: Untyped) => {
    const { own } = scope.get(handOver(service))
    const get = (_: unknown, key: string | symbol): unknown => {
      // By its symbols Cordis would find the provider's own methods.
      if (typeof key === 'symbol') return undefined
      const value = own[key]
      return typeof value === 'function' ? (...args: Untyped[]) => around(own, key, args) : value
    }
    const front = new Proxy({}, { get, has: (_, key) => key in own })
    fronts.add(front)
    scope.provide(service, front)
  })
}

export const isGuarded = (ctx: Untyped, service: string): boolean => fronts.has(ctx.get(service))
