// A run in a copy of the user's folder. Each step is called in the folder's turn.

import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { errorIn } from '../../contract/advice.ts'
import type { Permission } from '../../contract/agents.ts'
import type { CopyView } from '../../contract/copy-view.ts'
import { viewFor } from '../confinement/system.ts'
import { withEarlier } from './after-check.ts'
import { baseFor } from './base.ts'
import { blobOf, type Change, isPlain } from './changes.ts'
import type { Checkpoint } from './checkpoints.ts'
import { makeCopy } from './copy.ts'
import { doubtsAbout, noteForAgent } from './copy-note.ts'
import type { Folders } from './folders.ts'
import { land } from './landing.ts'
import { isTouched } from './left-out.ts'
import { untieLinks } from './links.ts'
import { MARKER, type OnConflict } from './merge.ts'
import { giveWay } from './pace.ts'
import { asText, coveredBy, pathIn, statOf } from './paths.ts'
import { type Plan, plan, stepsOf } from './plan.ts'
import { findProducts, isRepository, productsOf } from './products.ts'
import { type CopyRecord, cwdInCopy, type RunWork } from './records.ts'
import { renamesAmong } from './renames.ts'
import { shown } from './report.ts'
import { type Site, siteOf } from './site.ts'
import { CLOCK_TICK_MS, dateSourcesLast } from './times.ts'
import { type Order, renamedSteps, siteFor } from './undo.ts'
import { listed, noted } from './words.ts'
import { write } from './write.ts'

/** Tells whether the agent's latest run may write a path. */
const inReach = ({ root, cwd, lent }: CopyRecord): ((path: string) => boolean) =>
  coveredBy([lent ? pathIn(root, cwd) : ''])

/** Sets `held` from the copy as it is now, which the caller too may have edited. Returns the copy's changes. */
export async function capture({ git, checkpoints }: Folders, record: CopyRecord): Promise<Change[]> {
  const { copy, made } = record
  // If someone has removed the copy, that must not count as the agent deleting every file.
  if (!made || !existsSync(cwdInCopy(record))) return []
  let now = await checkpoints.take(copy, made.base)
  let all = await checkpoints.between(made.base, now)
  if (untieLinks(copy, all)) {
    now = await checkpoints.take(copy, made.base)
    all = await checkpoints.between(made.base, now)
  }
  const mayWrite = inReach(record)
  const changes = all.filter(({ path }) => mayWrite(path))
  const held = new Map([...(made.apart ?? []), ...changes].map((change) => [change.path, change]))
  // A file that the agent has not touched conflicts as it did. One that was renamed is then under its old name again.
  const untouched = made.conflicts.filter(
    ({ path, placedAt = path, placed }) => (held.get(placedAt)?.to ?? null) === placed,
  )
  for (const { path, placedAt = path } of untouched) held.delete(placedAt)
  for (const { path, from, to } of untouched) held.set(path, { path, from, to })
  record.held = [...held.values()]
  for (const path of now.leftOut.filter((one) => !record.unmerged.includes(one))) {
    if (await isTouched(join(copy, asText(path)), made.at)) record.unmerged.push(path)
  }
  await findProducts(git, record)
  return changes
}

/** Makes the copy anew from the folder as it stands, with the held work on top. `note` is for the agent. */
export async function beginInCopy(
  folders: Folders,
  record: CopyRecord,
  run: number,
  permission: Permission,
): Promise<CopyView & { note: string }> {
  const { git, checkpoints, records } = folders
  const { root, copy, cwd } = record
  const [view, sandboxed] = [viewFor(permission, root), permission !== 'danger-full-access']
  const seen = { root, path: copy, view }
  await capture(folders, record)
  const products = productsOf(record)
  records.save(Object.assign(record, { made: undefined, lent: sandboxed }))
  const readAt = Date.now()
  const [{ base, unfinished, altered }, site] = await Promise.all([
    baseFor(folders, seen),
    siteOf(git, root),
    folders.templates.inspect(root),
  ])
  if (record.held.length === 0) record.began = { site, tree: base.tree }
  const carried = [...record.unmerged, ...products]
  const hasWork = record.held.length > 0
  const fresh = await makeCopy(folders, base, { ...seen, cwd, sandboxed, carried, hasWork, altered, at: readAt })
  const { conflicts, blocked } = await putWorkOnTop(folders, record, fresh)
  record.unmerged = record.unmerged.filter((path) => statOf(copy, path))
  const toSettle = conflicts.map(({ path, placedAt = path }) => placedAt)
  const unsettled = [...new Set([...toSettle, ...(await stillMarked(folders, record))])]
  record.contested = unsettled
  const before = hasWork ? await checkpoints.take(copy, base) : base
  const [unseen, mayWrite] = [coveredBy([...blocked, ...base.leftOut, ...before.leftOut]), inReach(record)]
  const apart = record.held.filter(({ path }) => unseen(path) || !mayWrite(path))
  const at = Date.now()
  await delay(CLOCK_TICK_MS)
  records.save({
    ...record,
    made: { base, conflicts, apart, view, at },
    open: { run, before, landed: [], shared: false },
  })
  return { ...seen, note: noteForAgent(record, { view, unfinished, unsettled }) }
}

interface Placed {
  conflicts: (Change & { placed: Change['to']; placedAt?: string })[]
  /** The files that something else is in the way of. */
  blocked: string[]
  written: string[]
}

const nothingPlaced = (): Placed => ({ conflicts: [], blocked: [], written: [] })

/** Writes the held work into a new copy, and dates it together with the `fresh` files. */
async function putWorkOnTop(folders: Folders, record: CopyRecord, fresh: string[]): Promise<Placed> {
  if (record.held.length + fresh.length === 0) return nothingPlaced()
  const put = async (seen: string): Promise<Placed> => {
    const placed = await placeHeld(folders, record, seen)
    await dateSourcesLast(folders.git, seen, [...fresh, ...placed.written])
    return placed
  }
  return folders.inView(record.copy, put, { isDurable: record.held.length > 0 })
}

async function placeHeld(folders: Folders, { copy, held, began }: CopyRecord, seen: string): Promise<Placed> {
  const placed = nothingPlaced()
  const gained = folders.gainedSince(copy, began?.tree)
  let rest = held
  // What cannot have markers gets the agent's version.
  for (const choice of ['markers', 'replace'] as const) {
    if (rest.length === 0) break
    const { outcomes, conflicts, mergedAt, stamps } = await plan(folders.git, seen, rest, { choice, gained })
    const steps = stepsOf(outcomes)
    await write(folders.git, seen, { steps, stamps })
    const written = new Map(steps.map(({ path, to }) => [path, to]))
    placed.written = [...placed.written, ...written.keys()]
    const settled = new Set(outcomes.flatMap(({ path, settled }) => (settled ? (mergedAt.get(path) ?? path) : [])))
    const blocked = new Set(conflicts)
    for (const change of rest) {
      const placedAt = mergedAt.get(change.path) ?? change.path
      const isInConflict = settled.has(placedAt) || (choice === 'replace' && blocked.has(change.path))
      if (isInConflict) placed.conflicts.push({ ...change, placedAt, placed: written.get(placedAt) ?? change.to })
    }
    placed.blocked = conflicts
    rest = rest.filter(({ path }) => blocked.has(path))
  }
  return placed
}

/** The conflicts that the agent has edited, and left our markers in. */
async function stillMarked({ git }: Folders, { held, contested = [] }: CopyRecord): Promise<string[]> {
  const marked: string[] = []
  for (const { path, to } of held) {
    if (!isPlain(to) || !contested.includes(path)) continue
    if ((await git.line(['cat-file', 'blob', blobOf(to)])).includes(MARKER)) marked.push(path)
  }
  return marked
}

/** What merging the held work would do. */
async function planMerge(folders: Folders, record: CopyRecord, { root }: Site, choice: OnConflict): Promise<Plan> {
  const gained = folders.gainedSince(root, record.began?.tree)
  const planned = await plan(folders.git, root, record.held, { choice, gained })
  const marked = choice === 'stop' ? await stillMarked(folders, record) : []
  return { ...planned, conflicts: [...new Set([...planned.conflicts, ...marked])] }
}

/** Work that changed nothing may land anywhere. */
function siteOfHeld(folders: Folders, { root, held, began }: CopyRecord, into?: string): Site | Promise<Site> {
  return held.length === 0 ? { root } : siteFor(folders, began?.site ?? { root }, into)
}

/** Merges the held work into the folder, unless the plan that it returns has conflicts. */
export async function applyHeld(folders: Folders, record: CopyRecord, last: RunWork, order: Order): Promise<Plan> {
  await capture(folders, record)
  folders.records.save(record)
  await giveWay()
  const site = await siteOfHeld(folders, record, order.into)
  await order.permit(site.root, record.held)
  const planned = await planMerge(folders, record, site, order.choice)
  await order.permit(site.root, renamedSteps(planned))
  if (planned.conflicts.length === 0) await land(folders, record, { work: last, kind: 'merge', site }, planned)
  else folders.records.saveRun(record.id, { ...last, conflicts: shown(record, planned.conflicts) })
  return planned
}

/** `mayMerge` is for a run that completed, and that had the permission to write. */
export async function endInCopy(folders: Folders, record: CopyRecord, mayMerge: boolean): Promise<void> {
  const { git, checkpoints, records, clock } = folders
  const { open, made, copy } = record
  if (!open || !made) return
  const sinceBase = await capture(folders, record)
  const untouchedAtStart = open.before.tree === made.base.tree || !existsSync(cwdInCopy(record))
  const captured = checkpoints.lastOf(copy) as Checkpoint
  const latest = untouchedAtStart ? sinceBase : await checkpoints.between(open.before, captured)
  const changes = withEarlier(records.run(record.id, open.run)?.changes, latest, record.held)
  const renamed = await renamesAmong(git, changes)
  // What a run that changed nothing else has built may be what it was asked for.
  const built: string[] = []
  for (const path of changes.length === 0 ? record.unmerged : []) {
    if (await isTouched(join(copy, asText(path)), made.at)) built.push(path)
  }
  const hasStash = await findProducts(git, record, built)
  const work: RunWork = { run: open.run, changes, renamed, others: [], files: [], conflicts: [], at: clock.now() }
  // Each may be long to write. After a crash between the two, the run is still open and is ended again.
  records.saveRun(record.id, work)
  await giveWay()
  records.save(Object.assign(record, { open: undefined }))
  await giveWay()
  let conflicts: string[] = []
  let failure: { cause: unknown } | undefined
  const doubts = await doubtsAbout(record)
  try {
    // Work that broke off may be half done, so it waits for dsh_apply. So does work that needed more permission.
    const site = await siteOfHeld(folders, record)
    const planned = await planMerge(folders, record, site, 'stop')
    const mayWrite = inReach(record)
    const isInReach = [...record.held, ...renamedSteps(planned)].every(({ path }) => mayWrite(path))
    // A stash takes the user's uncommitted edits out of the copy too, and a merge would take them out of the folder.
    const merges = record.held.length === 0 || (mayMerge && !hasStash && record.mode === 'auto' && isInReach)
    conflicts = shown(record, planned.conflicts)
    if (merges && conflicts.length === 0) await land(folders, record, { work, kind: 'merge', site }, planned)
  } catch (error) {
    failure = { cause: error }
  }
  const products = productsOf(record)
  const remakable = record.unmerged.filter((path) => !products.includes(path))
  const ignored = products.filter((path) => !isRepository(path))
  const note = noted((say, language) => [
    ...doubts(say, language),
    failure && say.notMerged(errorIn(failure.cause, language)),
    remakable.length > 0 && say.remakable(listed(shown(record, remakable), language)),
    ignored.length > 0 && say.ignored(listed(shown(record, ignored), language)),
    products.some(isRepository) && say.leftInGit(hasStash),
  ])
  if (conflicts.length === 0 && !note.note) return
  records.saveRun(record.id, { ...(records.run(record.id, open.run) ?? work), conflicts, ...note })
}
