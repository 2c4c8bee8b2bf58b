// Writes a checkpoint's files into an empty folder, and gives that an index for its next checkpoint.
import { chmodSync, linkSync, mkdirSync, statSync } from 'node:fs'
import { type Change, putInIndex, type Version } from './changes.ts'
import { type Checkpoint, type Checkpoints, RECENT_MS } from './checkpoints.ts'
import type { GitStore } from './git.ts'
import { listChanges } from './listing.ts'
import { giveWay } from './pace.ts'
import { onDisk, statOf } from './paths.ts'

export interface Stores {
  git: GitStore
  checkpoints: Checkpoints
}

export const filesOf = (git: GitStore, { tree }: Checkpoint): Promise<string[]> =>
  git.list(['ls-tree', '-r', '-z', '--name-only', tree])

/** Adds what git's trees do not hold. */
async function complete({ modes, emptyFolders }: Checkpoint, root: string): Promise<void> {
  for (const [path, mode] of modes) {
    await giveWay()
    if (statOf(root, path)?.isFile()) chmodSync(onDisk(root, path), Number.parseInt(mode, 8) & 0o777)
  }
  for (const path of emptyFolders) mkdirSync(onDisk(root, path), { recursive: true })
}

export async function checkOut({ git, checkpoints }: Stores, from: Checkpoint, root: string): Promise<void> {
  const index = checkpoints.beginAt(root, from)
  await git.run(['read-tree', '--reset', '-u', from.tree], { tree: root, index, checksOut: true })
  await complete(from, root)
  checkpoints.doubtModes(root)
}

interface Difference {
  /** A folder that was checked out, and the changes that lead from it to the checkpoint. */
  below: string
  changes: Change[]
  /** The files to write. `below` has the others. */
  paths: string[]
}

/** For a folder that will lie over another. */
export async function checkOutOver(
  { git, checkpoints }: Stores,
  from: Checkpoint,
  root: string,
  { below, changes, paths }: Difference,
): Promise<void> {
  const [shared, index] = [checkpoints.indexOf(below), checkpoints.beginAt(root, from)]
  const versions = changes.map(({ path, to }): [string, Version] => [path, to])
  const call = { tree: root, index, checksOut: true, input: paths }
  // Git replaces an index and never writes in it, so two folders can share one.
  linkSync(shared, index)
  if (versions.length > 0) await putInIndex(git, index, versions)
  if (paths.length > 0) await git.run(['checkout-index', '-z', '--stdin'], call)
  await complete(from, root)
  if (statSync(shared).mtimeMs > Date.now() - RECENT_MS) checkpoints.doubtModes(root)
}

/** For a folder whose files have got new times and nothing else. Its next checkpoint would store them all again. */
export async function acceptTimes({ git, checkpoints }: Stores, root: string): Promise<void> {
  await git.run(['update-index', '-q', '--refresh'], { tree: root, index: checkpoints.indexOf(root) })
  checkpoints.doubtModes(root)
}

/** What has been changed, removed or added in a folder since it was checked out. */
export async function touchedIn({ git, checkpoints }: Stores, root: string): Promise<string[]> {
  const listing = await listChanges(git, root, checkpoints.indexOf(root))
  const [others, stale] = await Promise.all([listing.others, listing.stale])
  return [...others, ...stale.filter((_, at) => at % 2 === 1)]
}
