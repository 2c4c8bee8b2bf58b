// Model adapters that are loaded only once an agent asks for a provider that DSH lacks.
import { setImmediate as nextTurn } from 'node:timers/promises'
import { onFirstUse } from '../../base/on-first-use.ts'
import { type Context, service } from '../services.ts'

let ourAdapter: Promise<unknown> | undefined
let leftOutAdapter: (() => Promise<unknown>) | undefined

export const providersIn = (ctx: Context): string[] =>
  service(ctx, 'llm')
    .listProviders()
    .map(({ id }) => id)

/** For an adapter that DSH has booted without. The user may give it a provider while DSH is at work. */
export function loadWhenNeeded(ctx: Context, importAdapter: () => Promise<object>): void {
  leftOutAdapter = onFirstUse(async () => {
    await ctx.plugin(await importAdapter())
    // It reads its providers from DSH's settings in a plugin of its own, which the call above does not wait for.
    await nextTurn()
  })
}

/** Loads what might have `provider`. The user's own patch may have loaded our adapter into every profile. */
export async function loadIfMissing(ctx: Context, provider: string): Promise<void> {
  if (providersIn(ctx).includes(provider)) return
  if (provider !== 'fusion') await leftOutAdapter?.()
  if (providersIn(ctx).includes('fusion')) return
  ourAdapter ??= import('../index.ts').then((adapter) => ctx.plugin(adapter))
  await ourAdapter
}
