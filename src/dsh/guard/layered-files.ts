// DSH's file service reads the disk, where a layer's folder has only what the agent wrote. These lead its calls to the
// files that the run's holder shows.
import { lstatSync } from 'node:fs'
import { dirname } from 'node:path'
import { attempt } from '../../base/attempt.ts'
import { isWithin, realPath } from '../../base/paths.ts'
import type { CopyView } from '../../contract/copy-view.ts'
import type { FileTarget, FolderEntry, SandboxPolicy, Services } from '../services.ts'
import type { ServiceCall } from './behind.ts'
import type { Holders } from './holders.ts'
import type { Orders } from './orders.ts'

interface Runs {
  orders: Orders
  holders: Holders
}

export const isTarget = (arg: unknown): arg is FileTarget => Boolean(Object(arg).targetKey)
export const isPolicy = (arg: unknown): arg is SandboxPolicy =>
  Boolean(Object(arg).workspaceRoot && Object(arg).sessionId)

/** Undefined for a file that lies in no layer. */
function reached(provider: Services['fs'], target: FileTarget, { orders, holders }: Runs): FileTarget | undefined {
  const path = provider.processPath(target)
  const order = orders.withCopyAt(path)
  const targetKey = order ? holders.reach(order, path) : path
  return targetKey === path ? undefined : { ...target, targetKey }
}

/** The arguments of a call on files, for those that lie in a copy's layer and so are found only through its holder. */
export function throughHolder({ provider, args }: ServiceCall<'fs'>, runs: Runs): unknown[] {
  const inLayer = args.map((arg) => isTarget(arg) && reached(provider, arg, runs))
  if (!inLayer.some(Boolean)) return args
  // DSH's own check of a write would look the file up again, outside the layer. Ours has passed it by now.
  const unchecked = (arg: unknown): unknown =>
    isPolicy(arg) && arg.mode === 'workspace-write' ? { ...arg, mode: 'danger-full-access' } : arg
  return args.map((arg, at) => inLayer[at] || unchecked(arg))
}

/** Completes the listing of a folder, for which DSH has looked up each entry outside the layer. */
export async function withTypes(
  listing: Promise<FolderEntry[]>,
  provider: Services['fs'],
  runs: Runs,
): Promise<FolderEntry[]> {
  const complete = async (entry: FolderEntry): Promise<FolderEntry> => {
    const inLayer = entry.type === 'other' && reached(provider, entry.target, runs)
    return inLayer ? { ...entry, ...(await provider.stat(inLayer)) } : entry
  }
  return Promise.all((await listing).map(complete))
}

/** A whiteout is the device file by which a layer notes that something was removed. */
export function isBelowWhiteout(copy: CopyView, path: string): boolean {
  for (let folder = dirname(path); isWithin(copy.path, folder); folder = dirname(folder)) {
    if (attempt(() => lstatSync(folder, { throwIfNoEntry: false }))?.isCharacterDevice()) return true
  }
  return false
}

/** The target for a `path` that DSH cannot look up. It is patterned on that of a folder that `exists`. */
export async function resolveAs(provider: Services['fs'], exists: string, path: string): Promise<FileTarget> {
  return { ...(await provider.resolve(exists)), targetKey: realPath(path), displayPath: path }
}
