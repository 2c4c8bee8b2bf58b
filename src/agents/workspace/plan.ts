// Works out what a merge, an undo or an apply would do to a folder. Nothing here writes to it.

import type { Stats } from 'node:fs'
import { join } from 'node:path'
import { z } from 'zod'
import { realPath } from '../../base/paths.ts'
import { refusal } from '../../contract/advice.ts'
import { unreached } from '../../contract/holder.ts'
import { blobOf, type Change, changeSchema, modeOnDisk, type Version } from './changes.ts'
import type { GitStore } from './git.ts'
import { type MergeOptions, merge } from './merge.ts'
import { giveWay, mapAtPace } from './pace.ts'
import { childrenOf, folded, isBehindLink, isSpelled, parentsOf, statOf } from './paths.ts'
import { renamesAmong } from './renames.ts'
import { isFileOrLink } from './survey.ts'
import { REFUSALS } from './words.ts'

/** What becomes of one change. */
export const outcomeSchema = z.object({
  /** The path of the change. Its step has another if the folder has renamed the file. */
  path: z.string(),
  /** Its `from` is the file as it is on disk. Planning has put that into the store, so that it can be brought back. */
  step: changeSchema.optional(),
  /** Set if some or all of the change is left out: the change that would still have to be made. */
  kept: changeSchema.optional(),
  /** Set if the choice settled a conflict. */
  settled: z.enum(['keep', 'replace', 'markers']).optional(),
})
export type Outcome = z.infer<typeof outcomeSchema>

export interface Plan {
  /** One for each change that is not in `conflicts`. */
  outcomes: Outcome[]
  /** The paths of the changes whose conflict the choice does not settle. */
  conflicts: string[]
  /** For both names of a file that one side renamed and the other changed: where the merged file is. */
  mergedAt: Map<string, string>
  /** How each file looked when it was read. */
  stamps: Map<string, string>
}

export interface PlanOptions extends MergeOptions {
  /** The files that the folder has gained since the changes were made. One that is missing may be among them. */
  gained?(): Promise<Change[]>
  /** Whether a file that the changes delete goes under its new name too. Set it if its bytes are not the user's. */
  deletesRenamed?: boolean
}

const EMPTY_BLOB = 'e69de29bb2d1d6434b8b29ae775ad8c2e48c5391'

export const stepsOf = (outcomes: Outcome[]): Change[] => outcomes.flatMap(({ step }) => step ?? [])

export function fileAt(root: string, path: string): Stats | undefined {
  const stats = isBehindLink(root, path) ? undefined : statOf(root, path)
  return isFileOrLink(stats) ? stats : undefined
}

/** It has no `ctime`, which also changes when we replace another hard link to the same file. */
export const stampOf = (stats?: Stats): string =>
  stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.mode}` : ''

export interface Found {
  versions: Map<string, Version>
  stamps: Plan['stamps']
}

/** Stores these files as they are now, whether or not a checkpoint would take them. */
export async function read(git: GitStore, root: string, paths: string[]): Promise<Found> {
  if (realPath(root) !== unreached(root)) throw refusal('refused', REFUSALS, (say) => [say.isLink(root)])
  // After a rename that changed only the case, both names may find the one file. Deleting either would lose it.
  const spellings = new Map<string, number>()
  for (const name of await mapAtPace(paths, folded)) spellings.set(name, (spellings.get(name) ?? 0) + 1)
  const isAlias = (path: string): boolean => spellings.get(folded(path)) !== 1 && !isSpelled(root, path)
  const found: Found = { versions: new Map(), stamps: new Map() }
  const modes = new Map<string, string>()
  for (const path of paths) {
    await giveWay()
    const stats = isAlias(path) ? undefined : fileAt(root, path)
    found.stamps.set(path, stampOf(stats))
    if (stats) modes.set(path, modeOnDisk(stats))
  }
  if (modes.size === 0) return found
  const rows = await git.inScratch(async (scratch) => {
    const call = { tree: root, index: join(scratch, 'index') }
    await git.run(['update-index', '-z', '--add', '--remove', '--stdin'], { ...call, input: [...modes.keys()].sort() })
    return git.list(['ls-files', '-z', '--stage'], call)
  })
  for (const row of rows) {
    await giveWay()
    const path = row.slice(row.indexOf('\t') + 1)
    found.versions.set(path, `${modes.get(path)} ${row.split(' ')[1]}`)
  }
  return found
}

/** Whether a file cannot be written because a link, a file or a folder that stays is in its way. */
function isBlocked(root: string, path: string, deleted: Set<string>): boolean {
  for (const parent of parentsOf(path)) {
    const stats = statOf(root, parent)
    if (!stats?.isDirectory()) return Boolean(stats) && !deleted.has(parent)
  }
  const stays = (one: string): boolean =>
    statOf(root, one)?.isDirectory() ? childrenOf(root, one).some(stays) : !deleted.has(one)
  const stats = statOf(root, path)
  return Boolean(stats) && !isFileOrLink(stats) && stays(path)
}

/** All empty files are alike, so a pair of them says nothing. */
const hasContent = ({ from, to }: Change): boolean => blobOf(from ?? to ?? '') !== EMPTY_BLOB

/** The new names of the files that the changes edit or delete, and that the folder has renamed. Those are added to `found`. */
async function renamedInFolder(
  git: GitStore,
  root: string,
  changes: Change[],
  found: Found,
  { gained, deletesRenamed }: PlanOptions,
): Promise<Map<string, string>> {
  let missing = changes.filter(
    ({ path, from, to }) => from && (to || deletesRenamed) && from !== to && !found.versions.has(path),
  )
  if (missing.some(({ to }) => !to)) {
    // A file that both sides renamed is not to be deleted.
    const renamed = new Map(await renamesAmong(git, changes.filter(hasContent)))
    missing = missing.filter(({ path }) => !renamed.has(path))
  }
  if (missing.length === 0 || !gained) return new Map()
  const candidates = (await gained()).filter(({ path }) => !found.stamps.has(path))
  const sides = [...missing.map((change) => ({ ...change, to: null })), ...candidates]
  const renames = new Map(await renamesAmong(git, sides.filter(hasContent)))
  const { versions, stamps } = await read(git, root, [...renames.values()])
  for (const [path, version] of versions) found.versions.set(path, version)
  for (const [path, stamp] of stamps) found.stamps.set(path, stamp)
  return renames
}

export async function plan(git: GitStore, root: string, changes: Change[], options: PlanOptions): Promise<Plan> {
  const { choice = 'stop' } = options
  const found = await read(git, root, await mapAtPace(changes, ({ path }) => path))
  const now = (path: string): Version => found.versions.get(path) ?? null
  const mergedAt = await renamedInFolder(git, root, changes, found, options)
  const byPath = new Map(changes.map((change) => [change.path, change]))
  const outcomes = new Map<string, Outcome>()

  /** Merges `change` with the folder's file at `source`, and gives the result the change's path. */
  async function decide(path: string, change: Change, source: string): Promise<void> {
    const { version: to, conflict } = await merge(git, now(source), change, options)
    if (to === undefined) return void outcomes.delete(path)
    const from = now(change.path)
    const outcome: Outcome = to === from ? { path } : { path, step: { path: change.path, from, to } }
    if (conflict && choice !== 'stop') outcome.settled = choice
    if (conflict && choice === 'keep') outcome.kept = change
    outcomes.set(path, outcome)
  }
  /** Leaves a change unmade. */
  function leave(path: string): void {
    if (choice === 'keep') outcomes.set(path, { path, kept: byPath.get(path), settled: choice })
    else outcomes.delete(path)
  }
  async function leaveBlocked(): Promise<void> {
    const deleted = new Set(stepsOf([...outcomes.values()]).flatMap(({ path, to }) => (to ? [] : path)))
    for (const { path, step } of [...outcomes.values()]) {
      await giveWay()
      if (step?.to && isBlocked(root, step.path, deleted)) leave(path)
    }
  }

  for (const change of changes) {
    await giveWay()
    const path = mergedAt.get(change.path) ?? change.path
    await decide(change.path, { ...change, path }, path)
  }
  await leaveBlocked()
  const isPlainly = (path: string): boolean => outcomes.has(path) && !outcomes.get(path)?.settled
  const hasTrouble = changes.some(({ path, from, to }) => !(from && to) && (!isPlainly(path) || (!to && !now(path))))
  const renames = hasTrouble ? await renamesAmong(git, changes.filter(hasContent)) : []
  for (const [old, path] of renames) {
    const { from } = byPath.get(old) as Change
    const arrival = outcomes.get(path)
    if (!now(old) && !now(path) && arrival) {
      // The folder has deleted a file that the changes rename, so its new name would bring it back.
      if (choice === 'replace') arrival.settled = choice
      else leave(path)
    }
    if (!now(old) || now(old) === from || now(path)) continue
    // The folder has edited a file that the changes rename.
    outcomes.set(old, { path: old, step: { path: old, from: now(old), to: null } })
    await decide(path, { path, from, to: byPath.get(path)?.to ?? null }, old)
    mergedAt.set(old, path).set(path, path)
  }
  if (renames.length > 0) await leaveBlocked()
  for (const [old, path] of renames) {
    // The old name goes only if the file gets its new one, since it would otherwise be nowhere.
    const arrival = outcomes.get(path)
    const arrives = arrival && (!arrival.kept || (mergedAt.has(old) && arrival.step))
    if (!arrives && now(old) && (arrival || mergedAt.has(old))) leave(old)
  }
  const conflicts = changes.flatMap(({ path }) => (outcomes.has(path) ? [] : path))
  return {
    outcomes: changes.flatMap(({ path }) => outcomes.get(path) ?? []),
    conflicts,
    mergedAt,
    stamps: found.stamps,
  }
}
