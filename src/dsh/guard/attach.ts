// One row of this for each seam, since DSH's boot waits only for rows.
import type { Seam } from '../../contract/agents-guard.ts'
import type { Untyped } from '../services.ts'
import type { Guard } from './guard.ts'

export const name = 'dsh-fusion-attach'

export function apply(ctx: Untyped, { seam }: { seam: Seam }): void {
  const guard: Guard = ctx.get('dshFusionGuard')
  guard.attach(ctx, seam)
}
