// A run in the user's own folder. Both steps are called in the folder's turn.

import { isDeepStrictEqual } from 'node:util'
import type { FusionError } from '../../base/errors.ts'
import { errorIn } from '../../contract/advice.ts'
import { type Attribution, attribute } from './attribution.ts'
import type { Change } from './changes.ts'
import type { Checkpoint, Checkpoints } from './checkpoints.ts'
import { type Folders, overlap } from './folders.ts'
import type { GitStore } from './git.ts'
import { findMoves, takeStock } from './only-copies.ts'
import { giveWay } from './pace.ts'
import { childOf, coveredBy, statOf } from './paths.ts'
import type { FileWork } from './places.ts'
import { positionOf } from './position.ts'
import type { OpenWork, RunWork, WorkRecord } from './records.ts'
import { renamesAmong } from './renames.ts'
import { shown } from './report.ts'
import { folderAt, isInPlace, onBranch, requireFolder } from './site.ts'
import { Timeline } from './timeline.ts'
import type { Trace, Witness } from './witness.ts'
import { listed, noted } from './words.ts'
import { foldersAbove, modesOf } from './write.ts'

type Beside = Pick<NonNullable<OpenWork['start']>, 'folders' | 'leftOut' | 'stock'>

/**
 * A run's first checkpoint, and beside it what no checkpoint holds: the folders' modes, and stock of what is left out.
 * Those paths are seldom others than last time, so they are looked at while git looks at the files.
 */
async function takeFirst(checkpoints: Checkpoints, root: string): Promise<{ before: Checkpoint; beside: Beside }> {
  const pathsOf = async (one: Checkpoint) => ({ folders: await checkpoints.foldersOf(root, one), leftOut: one.leftOut })
  const lookAt = async (paths: Awaited<ReturnType<typeof pathsOf>>) => ({
    paths,
    beside: { folders: await modesOf(root, paths.folders), ...(await takeStock(root, paths.leftOut)) },
  })
  const last = checkpoints.lastOf(root)
  // If it fails, the store has lost that checkpoint.
  const guessed = last && pathsOf(last).then(lookAt, () => undefined)
  const [before, guess] = await Promise.all([checkpoints.take(root), guessed])
  const paths = await pathsOf(before)
  const { beside } = guess && isDeepStrictEqual(guess.paths, paths) ? guess : await lookAt(paths)
  return { before, beside }
}

export async function beginInPlace(
  folders: Folders,
  record: WorkRecord,
  run: number,
  witness?: Witness,
): Promise<void> {
  const { git, records, inPlace, checkpoints } = folders
  const { id, root } = record
  const at = Date.now()
  const folder = folderAt(root)
  const [position, { before, beside }] = await Promise.all([positionOf(git, root), takeFirst(checkpoints, root)])
  const site = onBranch(folder, position)
  const start = { at, site, head: position.head, ...beside }
  const neighbours = [...inPlace].filter(([, other]) => overlap(other.root, root))
  for (const [neighbour] of neighbours) {
    const other = records.get(neighbour)
    if (other?.open) records.save({ ...other, open: { ...other.open, shared: true } })
  }
  records.save({ ...record, open: { run, before, landed: [], shared: neighbours.length > 0, start } })
  const timeline = new Timeline(folders, { id, root, witness }, { ...position, checkpoint: before, at })
  inPlace.set(id, { root, timeline })
  let isDue = false
  const look = async (): Promise<void> => {
    isDue = false
    if (inPlace.get(id)?.timeline === timeline && isInPlace(site)) await timeline.look()
  }
  const lookSoon = (): void => {
    // A look that fails only leaves more to the next one.
    if (!isDue) folders.inTurn(root, look).catch(() => {})
    isDue = true
  }
  if (witness) witness.onCommandEnd = lookSoon
}

/** However much a run has added, what it did to the user's own files must stay open to an undo. */
async function takeLast(
  { checkpoints }: Folders,
  root: string,
  before: Checkpoint,
): Promise<{ after: Checkpoint; excess?: FusionError }> {
  try {
    return { after: await checkpoints.take(root, before) }
  } catch (error) {
    if ((error as FusionError).code !== 'too_large') throw error
    return { after: await checkpoints.take(root, before, true), excess: error as FusionError }
  }
}

/** For a run whose timeline went with an earlier daemon, or with a first try that failed. */
function unwitnessed(folders: Folders, id: string, root: string, { before, start }: OpenWork): Timeline {
  return new Timeline(folders, { id, root }, { checkpoint: before, head: start?.head ?? {}, tips: [], at: 0 })
}

/** The files whose work seems to have left the folder, and that somebody has only renamed. */
async function renamedByOthers(
  git: GitStore,
  root: string,
  { own, others }: Attribution,
): Promise<Map<string, string>> {
  const gone = own.filter(({ path, from, to, isInFolder }) => !isInFolder && !from && to && !statOf(root, path))
  const deletions = gone.map(({ path, to }) => ({ path, from: to, to: null }))
  return new Map(await renamesAmong(git, [...deletions, ...others.filter(({ from }) => !from)]))
}

interface Ending {
  timeline?: Timeline
  /** The folder to read, whether or not it is the one in which the run began. */
  into?: string
}

/** If this throws, the run stays open with its first checkpoint, and can be ended later. */
export async function endInPlace(folders: Folders, record: WorkRecord, ending: Ending = {}): Promise<void> {
  const { git, checkpoints, clock } = folders
  const { id, open } = record
  if (!open) return
  const { run, before, landed, shared, start } = open
  const root = ending.into ?? record.root
  if (!ending.into) requireFolder(start?.site ?? { root })
  const folder = folderAt(root)
  const timeline = ending.timeline ?? unwitnessed(folders, id, root, open)
  const traces = timeline.witness?.written() ?? new Map<string, Trace>()
  const at = Date.now()
  const { after, excess } = await takeLast(folders, root, before)
  const { all, position } = await timeline.finish(after, at)
  const site = onBranch(folder, position)
  const isUnseen = coveredBy(['..', ...before.leftOut, ...after.leftOut])
  const changed = new Set(all.map(({ path }) => path))
  const asBefore = [...traces.keys()].filter((path) => !changed.has(path) && !isUnseen(path))
  const unchanged = await checkpoints.unchanged(before, asBefore)
  const found = await attribute(git, { timeline, changes: all, unchanged, landed, traces, isUnseen })

  const unsure = found.own.filter((one) => one.unsure)
  const carried = await renamedByOthers(git, root, found)
  const moves = await findMoves(root, start ?? { at: 0, leftOut: before.leftOut.map((path) => [path, '']) }, unsure)
  const movedFrom = new Map(moves.renames.map(([from, to]) => [to, from]))
  const renamed = [
    ...moves.renames,
    ...(await renamesAmong(
      git,
      found.own.filter(({ path }) => !movedFrom.has(path)),
    )),
  ]
  const newNames = new Set(renamed.map(([, to]) => to))
  const [changes, files]: [Change[], FileWork[]] = [[], []]
  for (const { isInFolder, unsure, ...change } of found.own) {
    await giveWay()
    const onlyCopy = (unsure && !newNames.has(change.path) && moves.isOnlyCopy(change)) || undefined
    const origin = movedFrom.get(change.path)
    for (const one of origin ? [{ path: origin, from: change.to, to: null }, change] : [change]) {
      changes.push(one)
      files.push({ path: one.path, [isInFolder || carried.has(change.path) ? 'in' : 'out']: one, unsure, onlyCopy })
    }
  }

  const repositories = before.repositories.map((path) => childOf(path, '.git'))
  const lost = shown(record, [...moves.lost, ...repositories.filter((path) => !statOf(root, path))])
  const grown = await checkpoints.heldAmong(before, excess ? after.leftOut : [])
  const unseen = shown(record, [...new Set([...[...traces.keys()].filter(isUnseen), ...grown])])
  const missing = shown(
    record,
    files.filter((file) => file.out),
  )
  const onlyCopies = shown(
    record,
    files.filter((file) => file.onlyCopy),
  )
  const note = noted((say, language) => [
    excess && say.addedUnknown(errorIn(excess, language)),
    found.overwritten.length > 0 && say.overwrote,
    missing.length > 0 && say.takenOut(listed(missing, language)),
    lost.length > 0 && say.lost(listed(lost, language)),
    onlyCopies.length > 0 && say.onlyCopies(listed(onlyCopies, language)),
    unseen.length > 0 && say.unseen(listed(unseen, language)),
    unsure.length > 0 && shared && say.shared,
    unsure.length > 0 && !timeline.witness && say.unwitnessed,
  ])
  const above = await foldersAbove(changes)
  const work: RunWork = {
    run,
    changes,
    files,
    renamed,
    others: found.others,
    conflicts: shown(record, found.overwritten),
    unseen,
    lost,
    ...note,
    // Work that a checkout carried along is on the new branch. If some stayed behind, it belongs on the old one.
    site:
      start && (missing.length > 0 || !timeline.witness)
        ? { ...site, branch: start.site.branch, commit: start.site.commit }
        : site,
    tree: after.tree,
    folders: { undo: [...(start?.folders ?? []).filter(([path]) => above.has(path)), ...moves.folders], apply: [] },
    at: clock.now(),
  }
  if (root !== record.root) record.hasMoved = true
  await folders.records.saveAtPace({ ...record, open: undefined }, work)
  record.open = undefined
}
