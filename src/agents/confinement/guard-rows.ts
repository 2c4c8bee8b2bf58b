import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { PACKAGE_ROOT } from '../../base/package-info.ts'
import { GUARDED_SERVICES, type GuardConfig, ownProvider, SEAMS } from '../../contract/agents-guard.ts'

/** How a row of DSH's config names one of our plugins, given its path in src/dsh. */
export function pluginUrl(path: string): string {
  return pathToFileURL(join(PACKAGE_ROOT, 'dist', 'dsh', `${path}.js`)).href
}

/** The rows of a patch that put the guard into DSH, and DSH's own providers behind it. See dsh/guard/behind.ts. */
export function guardRows(config: GuardConfig): object[] {
  const behind = Object.entries(GUARDED_SERVICES).flatMap(([service, id]) => {
    const isolate = { [service]: 'dsh-fusion' }
    const row = { id: `dsh-fusion-${id}`, name: pluginUrl('guard/behind'), isolate, inject: [service] }
    return [{ id, isolate }, { insert: [{ ...row, config: { service } }] }]
  })
  const attached = SEAMS.map((seam) => ({
    id: `dsh-fusion-guard-${seam}`,
    name: pluginUrl('guard/attach'),
    inject: ['dshFusionGuard', seam === 'tools' ? seam : ownProvider(seam)],
    config: { seam },
  }))
  return [...behind, { insert: [{ id: 'dsh-fusion-guard', name: pluginUrl('guard/index'), config }, ...attached] }]
}
