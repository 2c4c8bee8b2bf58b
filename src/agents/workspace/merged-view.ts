// The folder of a copy that lies over a template has only the files that differ. To see them all, the daemon mounts
// the two for a moment in a holder of its own.
import { execFile } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { refusal } from '../../contract/advice.ts'
import { templateOf } from '../../contract/copy-view.ts'
import { makeLayer, startHolder } from '../../contract/holder.ts'
import { remove } from './space.ts'
import { REFUSALS } from './words.ts'

/**
 * Calls `use` with a path at which `folder` has all its files, until that ends. With `isDurable`, what `use` writes in
 * a mounted copy is then on the disk.
 */
export type InView = <Value>(
  folder: string,
  use: (seen: string) => Promise<Value>,
  options?: { isDurable?: boolean },
) => Promise<Value>

/** Only a folder that `isCopy` is mounted, since an agent might forge layers beside any other. */
export function viewsOf(isCopy: (folder: string) => boolean): InView {
  return async (folder, use, { isDurable } = {}) => {
    const template = templateOf(folder)
    if (!template || !isCopy(folder)) return use(folder)
    // The run's own layer may be mounted at the same time. What a crash leaves of this one goes with that.
    const layer = join(template.layer, `view-${randomUUID()}`)
    makeLayer(layer, { lower: template.folder, upper: folder, at: folder })
    const holder = startHolder([layer], { network: true, isVolatile: true })
    try {
      if (!holder?.mounted.length) {
        throw refusal('internal', REFUSALS, (say) => [say.notMounted(folder, template.folder), say.mendLayers])
      }
      const value = await use(holder.reach(folder))
      // Otherwise its files would have seemed deleted.
      if (!holder.isAlive()) throw new Error(`The mount of ${folder} was lost.`)
      if (isDurable) await promisify(execFile)('sync', ['-f', folder])
      return value
    } finally {
      holder?.stop()
      await remove(layer)
    }
  }
}
