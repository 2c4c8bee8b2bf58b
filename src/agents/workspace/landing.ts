// A merge, an undo and an apply are all this: journal a plan, write it, and then journal what has happened.
import { type Change, reversed } from './changes.ts'
import { removeSpentCopy } from './copy.ts'
import type { Folders } from './folders.ts'
import { mapAtPace } from './pace.ts'
import { afterLanding } from './places.ts'
import { type Found, fileAt, type Outcome, type Plan, read, stepsOf } from './plan.ts'
import type { Landing, RunWork, WorkRecord } from './records.ts'
import { isAt, requireFolder, type Site, siteOf } from './site.ts'
import { dateSourcesLast } from './times.ts'
import { foldersAbove, inWritingOrder, modesOf, tidyUp, write } from './write.ts'

type Order = Pick<Landing, 'kind' | 'site'> & { work: RunWork }

/** Writes all of a plan or none. Call it in the folder's turn. It keeps `record` up to date. */
export async function land(folders: Folders, record: WorkRecord, order: Order, plan: Plan): Promise<void> {
  const { git, records } = folders
  const { work, kind, site } = order
  const { root } = site
  const { outcomes, stamps } = plan
  const steps = stepsOf(outcomes)
  const kept = work.folders?.[kind === 'undo' ? 'undo' : 'apply'] ?? []
  const found = await modesOf(root, await foldersAbove(steps))
  const landing: Landing = { run: work.run, kind, site, outcomes, kept, found, at: Date.now() }
  if (root !== record.root) record.hasMoved = true
  records.saveRun(record.id, work)
  await records.saveAtPace({ ...record, landing })
  record.landing = landing
  try {
    await write(git, root, { steps, stamps, folders: kept })
  } catch (error) {
    await takeBack(folders, record, landing)
    throw error
  }
  // The files' times are no reason to take the work back.
  await dateSourcesLast(git, root, await mapAtPace(steps, ({ path }) => path)).catch(() => {})
  await commit(folders, record, landing, outcomes)
}

const readSteps = async ({ git }: Folders, root: string, steps: Change[]): Promise<Found> =>
  read(git, root, await mapAtPace(steps, ({ path }) => path))

const isMade = ({ versions }: Found, { path, to }: Change): boolean => (versions.get(path) ?? null) === to

/** After a write that failed. A file that someone has changed since is left alone. */
async function takeBack(folders: Folders, record: WorkRecord, landing: Landing): Promise<void> {
  const { root } = landing.site
  const steps = stepsOf(landing.outcomes)
  // The caller is told of the failure, so a later start must not finish the work.
  landing.hasFailed = true
  folders.records.save(record)
  requireFolder(landing.site)
  const found = await readSteps(folders, root, steps)
  const made = steps.filter((step) => isMade(found, step)).map(reversed)
  await tidyUp(root, steps, landing.found)
  await write(folders.git, root, { steps: made, stamps: found.stamps, folders: landing.found })
  folders.records.save(Object.assign(record, { landing: undefined }))
}

/** Journals the outcomes that have been written, with all that follows from them, in one commit. */
async function commit(folders: Folders, record: WorkRecord, landing: Landing, outcomes: Outcome[]): Promise<void> {
  const { git, records, clock } = folders
  const { run, kind, site, found } = landing
  let work = records.run(record.id, run) as RunWork
  let changes: Partial<WorkRecord> = { landing: undefined }
  if (kind === 'merge') {
    const files = await mapAtPace(record.held, (out) => ({ path: out.path, out }))
    work = {
      ...work,
      files,
      mergedBy: run,
      conflicts: [],
      tree: record.began?.tree,
      folders: { undo: found, apply: [] },
    }
    changes = { ...changes, held: [], contested: [], made: undefined, began: undefined }
  }
  const { undo = [], apply = [] } = work.folders ?? {}
  const files = await afterLanding(git, work.files, kind === 'undo' ? 'undo' : 'apply', outcomes)
  const modes = { undo, apply: kind === 'undo' ? [...new Map([...found, ...apply])] : apply }
  work = { ...work, files, site, folders: modes, at: clock.now() }
  await records.saveAtPace({ ...record, ...changes }, work)
  Object.assign(record, changes)
  folders.tellNeighbours(site.root, stepsOf(outcomes))
  // If the copy cannot be removed, the merge still counts, and a later sweep tries again.
  if (kind === 'merge') await removeSpentCopy(folders.checkpoints, record).catch(() => {})
}

/** The steps that are still to be written, if the folder is just as the broken landing left it. */
async function restIfUntouched(root: string, steps: Change[], found: Found, at: number): Promise<Change[] | undefined> {
  const ordered = await inWritingOrder(steps)
  const next = ordered.findIndex((step) => !isMade(found, step))
  const rest = next < 0 ? [] : ordered.slice(next)
  const areUntouched = await mapAtPace(rest, (step) => {
    return isMade(found, reversed(step)) && (fileAt(root, step.path)?.ctimeMs ?? 0) <= at
  })
  return areUntouched.every(Boolean) ? rest : undefined
}

/**
 * Settles a landing that did not get to its end. If nobody has touched its files since, it is finished. Otherwise
 * nothing is written, and each file is recorded as it is found. `into` is where its folder has been moved to.
 */
export async function recover(folders: Folders, record: WorkRecord, into?: string): Promise<void> {
  await rollBackUnplanned(folders, record)
  if (!record.landing) return
  const { git, log, records } = folders
  const { outcomes, kind, run, kept, hasFailed, at } = record.landing
  const steps = stepsOf(outcomes)
  const site: Site = await siteOf(git, into ?? record.landing.site.root)
  const isSameSite = await isAt(git, record.landing.site)
  const found = await readSteps(folders, site.root, steps)
  let written = outcomes.filter(({ step }) => step && isMade(found, step))
  const mayFinish = written.length > 0 && isSameSite && !into && !hasFailed
  const rest = mayFinish ? await restIfUntouched(site.root, steps, found, at) : undefined
  await tidyUp(site.root, steps, rest ? record.landing.found.concat(kept) : record.landing.found)
  const facts = { agentId: record.id, run, kind, written: written.length, files: steps.length }
  if (rest) {
    // A failure now must not be tried again at each start.
    records.save({ ...record, landing: { ...record.landing, hasFailed: true } })
    await write(git, site.root, { steps: rest, stamps: found.stamps, folders: kept })
    await tidyUp(
      site.root,
      steps.filter(({ to }) => !to),
      kept,
    )
    written = outcomes
  }
  log.warn(facts, rest ? 'finished an undo or merge that broke off' : 'left an undo or merge that broke off as it is')
  if (written.length > 0) await commit(folders, record, { ...record.landing, ...(into && { site }) }, written)
  else records.save(Object.assign(record, { landing: undefined }))
}

/** Before 0.3.0 only the steps were journaled, and not what they were for. So they are taken back, if nobody has touched the rest. */
async function rollBackUnplanned(folders: Folders, record: WorkRecord): Promise<void> {
  const { root, writing: steps } = record
  if (!steps) return
  const found = await readSteps(folders, root, steps)
  const made = steps.filter((step) => isMade(found, step)).map(reversed)
  const rest = steps.filter((step) => !isMade(found, step))
  const isUntouched = rest.length > 0 && rest.every((step) => isMade(found, reversed(step)))
  await tidyUp(root, steps, [])
  if (isUntouched) await write(folders.git, root, { steps: made, stamps: found.stamps })
  folders.log.warn({ agentId: record.id, isUntouched }, 'settled an undo or merge that broke off before an upgrade')
  folders.records.save(Object.assign(record, { writing: undefined }))
}
