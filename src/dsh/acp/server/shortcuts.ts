import { existsSync, readdirSync, statSync } from 'node:fs'
import { basename, dirname, isAbsolute, resolve } from 'node:path'
import { attempt } from '../../../base/attempt.ts'
import { realPath } from '../../../base/paths.ts'
import { ownProvider } from '../../../contract/agents-guard.ts'
import { type Context, type FileTarget, type Preset, type Services, service } from '../../services.ts'

/** For a method on which DSH has no hook. A service is seen through proxies, so the wrapper goes on its class. */
function wrap<Result, First = string>(
  target: object,
  method: string,
  around: (first: First, original: () => Result) => Result,
): void {
  let owner = Object.getPrototypeOf(target)
  while (!Object.hasOwn(owner, method)) owner = Object.getPrototypeOf(owner)
  const original = owner[method]
  owner[method] = function (this: unknown, first: First, ...rest: unknown[]): Result {
    return around(first, () => original.call(this, first, ...rest))
  }
}

/** DSH refuses a session that has both a plain and a compressed log. */
function isOnlyLog(path: string): boolean {
  const logs = attempt(() => readdirSync(dirname(path)))?.filter((name) => name.startsWith('session.jsonl'))
  return logs?.join() === basename(path)
}

const isMissing = (path: string): boolean => attempt(() => !statSync(path, { throwIfNoEntry: false })) === true

/**
 * DSH looks for some twenty files of instructions and skills, one after the other, and most do not exist. Each takes it
 * three calls in Node's thread pool, so this gives its answers for a missing file at once.
 */
function answerForMissingFiles(files: Services['fs']): void {
  wrap<Promise<FileTarget>>(files, 'resolve', async (given, original) => {
    const path = resolve(given)
    const isInFolder = (): boolean => attempt(() => statSync(dirname(path)).isDirectory()) === true
    if (!isAbsolute(given) || !isMissing(path) || !isInFolder()) return original()
    return { targetKey: realPath(path), displayPath: path }
  })
  wrap<Promise<unknown>, FileTarget>(files, 'stat', async ({ targetKey }, original) =>
    isMissing(targetKey) ? undefined : original(),
  )
}

/** Spares DSH 0.1 searches of the disk that it would make at the start of each run. */
export class Shortcuts {
  /** The folder of each session that we are about to open, and whether it can be under no other. */
  readonly #folders = new Map<string, { cwd: string; isSure: boolean }>()

  constructor(ctx: Context) {
    const files = ctx.get(ownProvider('fs'))?.provider
    if (files) answerForMissingFiles(files)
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
