// The present state of an agent's work on files, as every surface shows it.
import { holdsWork, type WorkStanding } from '../../contract/agents.ts'
import { isUnapplied } from '../../contract/work-state.ts'
import { asFound, watchedBy } from './as-found.ts'
import { isLayered } from './layered.ts'
import { isLeftOut, placeOfAll, placeOfFile } from './places.ts'
import { cwdInCopy, hasCopy, type Records, type RunWork, type WorkRecord } from './records.ts'

type Sum = Pick<WorkStanding, 'place' | 'merged' | 'files' | 'unsure'>

/** For work that has been in the folder. */
export function sumOf(record: WorkRecord, work: RunWork): Sum {
  if (work.expired) return work.expired
  const files = asFound(record, work)
  const place = placeOfAll(files)
  const sum: Sum = { place, files: {}, unsure: files.filter((file) => file.unsure && file.in && !file.onlyCopy).length }
  for (const where of files.map(placeOfFile)) sum.files[where] = (sum.files[where] ?? 0) + 1
  if (hasCopy(record) || place !== 'folder') sum.merged = place === 'folder'
  return sum
}

/** Whether a run changed a file, or may have. */
export function hasWorked(record: WorkRecord, { run, changes, files, expired }: RunWork): boolean {
  return changes.length + files.length > 0 || Boolean(expired) || record.open?.run === run
}

/** Undefined for a run that changed no file. */
function sumOfRun(records: Records, record: WorkRecord, work: RunWork, isLast: boolean): Sum | undefined {
  const { run, mergedBy } = work
  const waits = mergedBy === undefined && (record.held.length > 0 || Boolean(record.made && !record.open))
  if (waits && isLast) return { place: 'copy', merged: false, files: { copy: record.held.length }, unsure: 0 }
  if (!hasWorked(record, work)) return undefined
  if (!hasCopy(record) || mergedBy === run) return sumOf(record, work)
  const later = mergedBy === undefined ? undefined : records.run(record.id, mergedBy)
  const merged = Boolean(later && sumOf(record, later).merged)
  return { place: waits || later ? 'joined' : 'dropped', merged, files: {}, unsure: 0 }
}

/**
 * Of run `upTo`, or if that changed no file, of the last run before it that did. Its paths are not masked yet. It holds
 * until the records change, or one of the `watched` files.
 */
export function standingOf(
  records: Records,
  id: string,
  upTo: number,
): (WorkStanding & { watched: Buffer[] }) | undefined {
  const record = records.get(id)
  const numbers = records.runNumbers(id)
  for (const run of numbers.filter((number) => number <= upTo).reverse()) {
    const work = records.run(id, run)
    const sum = record && work && sumOfRun(records, record, work, run === numbers.at(-1))
    if (!sum) continue
    const hasConflicts = sum.place === 'copy' || (!hasCopy(record) && sum.place !== 'undone')
    return {
      run,
      ...sum,
      ...(!isUnapplied(sum.place) && hasLeftOut(record, work) && { leftOut: true }),
      conflicts: hasConflicts ? (work.conflicts ?? []) : [],
      beyondUndo: [...(work.lost ?? []), ...(work.unseen ?? [])],
      ...(hasCopy(record) && !isLayered(record) && { copy: cwdInCopy(record) }),
      ...(work.expired && { expired: true }),
      ...(record.landing?.run === run && { changing: true }),
      watched: watchedBy(record, records.run(id, work.mergedBy ?? run) ?? work),
    }
  }
  return undefined
}

/** Whether some of a run's work was left out of the folder, by something else than an undo. */
export const hasLeftOut = (record: WorkRecord, work: RunWork): boolean => asFound(record, work).some(isLeftOut)

/** Whether an agent has work that an apply can bring into the folder, and that nobody has undone. */
export function hasUnapplied(records: Records, id: string): boolean {
  const record = records.get(id)
  return Boolean(record && (holdsWork(record) || records.lastRun(id, (work) => hasLeftOut(record, work))))
}
