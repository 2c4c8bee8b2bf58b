// Each run's holder, which starts when the run first needs it. See contract/holder.ts.
import { statSync } from 'node:fs'
import { join } from 'node:path'
import { attempt } from '../../base/attempt.ts'
import { isWithin, realPath } from '../../base/paths.ts'
import type { GuardOrder } from '../../contract/agents-guard.ts'
import { type CopyView, layersOf, toProject } from '../../contract/copy-view.ts'
import { type Holder, startHolder } from '../../contract/holder.ts'

/** npm, pnpm and Yarn each write one of these at the end of an install. */
const INSTALL_RECORDS = ['.package-lock.json', '.modules.yaml', '.yarn-state.yml', '.yarn-integrity']

/** Changes when the user installs the folder that a layer shows anew. Undefined while that folder is gone. */
function installOf(layer: string): string | undefined {
  const statOf = (name: string) => attempt(() => statSync(join(layer, 'lower', name), { throwIfNoEntry: false }))
  const folder = statOf('.')
  return folder && [folder.ino, folder.birthtimeMs, ...INSTALL_RECORDS.map((name) => statOf(name)?.mtimeMs)].join()
}

/** The layers that show a folder of the user's as it is now. A template and frozen build output never change. */
function liveLayers(copy: CopyView): string[] {
  const isLive = ({ layer, at }: { layer: string; at: string }): boolean =>
    realPath(join(layer, 'lower')) === toProject(copy, at)
  return layersOf(copy.path)
    .filter(isLive)
    .map(({ layer }) => layer)
}

export class Holders {
  readonly #bySession = new Map<string, { holder: Holder | undefined; madeFor: string; installs: string }>()

  /** Undefined if the run needs none, or can do without on a system that allows none. */
  of({ sessionId, confinement: { copy, network, stores = [] } }: GuardOrder): Holder | undefined {
    const own = copy?.view === 'placed' ? layersOf(copy.path) : []
    // A copy that has been made anew has layers with new names.
    const madeFor = own.map(({ layer }) => layer).join()
    const known = this.#bySession.get(sessionId)
    // A mount goes on showing the folders that it has found, which are empty once the user has replaced them.
    const found = own.map(({ layer }) => installOf(layer))
    const installs = found.join()
    const isStale = known?.installs !== installs && found.every(Boolean)
    const isCurrent = known?.madeFor === madeFor && known.holder?.isAlive() !== false
    if (isCurrent && !isStale) return known.holder
    const earlier = isCurrent && copy && known.holder ? { holder: known.holder, stale: liveLayers(copy) } : undefined
    if (!earlier) this.stop(sessionId)
    const layers = [...own, ...stores].map(({ layer }) => layer)
    const holder = network && layers.length === 0 ? undefined : startHolder(layers, { network, earlier })
    this.stop(sessionId)
    const missing = own.find(({ layer }) => !holder?.mounted.includes(layer))
    if (copy && missing) {
      holder?.stop()
      throw new Error(`${toProject(copy, missing.at)} could not be mounted in your copy. Stop and report this.`)
    }
    this.#bySession.set(sessionId, { holder, madeFor, installs })
    return holder
  }

  /** The path by which DSH's own process reaches a file of the run's copy. It differs for one in a layer. */
  reach(order: GuardOrder, path: string): string {
    const { copy } = order.confinement
    const isInLayer = copy && isWithin(copy.path, path) && layersOf(copy.path).some(({ at }) => isWithin(at, path))
    return (isInLayer && this.of(order)?.reach(path)) || path
  }

  stop(sessionId: string): void {
    this.#bySession.get(sessionId)?.holder?.stop()
    this.#bySession.delete(sessionId)
  }
}
