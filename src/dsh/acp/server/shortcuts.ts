import { existsSync, readdirSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import { attempt } from '../../../base/attempt.ts'
import { type Context, type Preset, service } from '../../services.ts'

/** For a method on which DSH has no hook. A service is seen through proxies, so the wrapper goes on its class. */
function wrap<Result>(target: object, method: string, around: (id: string, original: () => Result) => Result): void {
  let owner = Object.getPrototypeOf(target)
  while (!Object.hasOwn(owner, method)) owner = Object.getPrototypeOf(owner)
  const original = owner[method]
  owner[method] = function (this: unknown, id: string, ...rest: unknown[]): Result {
    return around(id, () => original.call(this, id, ...rest))
  }
}

/** DSH refuses a session that has both a plain and a compressed log. */
function isOnlyLog(path: string): boolean {
  const logs = attempt(() => readdirSync(dirname(path)))?.filter((name) => name.startsWith('session.jsonl'))
  return logs?.join() === basename(path)
}

/** Spares DSH 0.1 searches of the disk that it would make at the start of each run. */
export class Shortcuts {
  /** The folder of each session that we are about to open, and whether it can be under no other. */
  readonly #folders = new Map<string, { cwd: string; isSure: boolean }>()

  constructor(ctx: Context) {
    // Each look-up reads every preset from disk. Mounting still notices an edit to the one that was found.
    const presets = new Map<string, Preset>()
    wrap<Promise<Preset>>(service(ctx, 'agentPresets'), 'resolve', async (id, original) => {
      const preset = presets.get(id) ?? (await original())
      if (id && !preset.broken) presets.set(id, preset)
      return preset
    })
    // Before it writes or reads a log, DSH looks for its id in every project that it has ever seen. Ours has one place.
    const store = service(ctx, 'sessionPersistence')
    if (!store.findLog || !store.locate) return
    wrap<Promise<unknown>>(store, 'findLog', async (id, original) => {
      const { cwd, isSure } = this.#folders.get(id) ?? {}
      const path = cwd && store.locate?.({ id, cwd }).path
      if (!path) return original()
      if (isOnlyLog(path)) return path
      return isSure && !existsSync(dirname(path)) ? undefined : original()
    })
  }

  /** Says that this session, if it is saved at all, is saved under `cwd`. */
  expect(sessionId: string, cwd: string): void {
    this.#folders.set(sessionId, { cwd, isSure: true })
  }

  /** Says where to look first for a session that was saved earlier. */
  suggest(sessionId: string, cwd: string): void {
    this.#folders.set(sessionId, { cwd, isSure: false })
  }

  forget(sessionId: string): void {
    this.#folders.delete(sessionId)
  }
}
