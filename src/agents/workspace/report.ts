import { existsSync } from 'node:fs'
import { join, relative, resolve, sep } from 'node:path'
import type { WorkReport } from '../../contract/agents-run.ts'
import { isLayered } from './layered.ts'
import { asBytes, asText, coveredBy, pathIn } from './paths.ts'
import { cwdInCopy, hasCopy, type RunWork, type WorkRecord } from './records.ts'
import { sumOf } from './standing.ts'

const withSeparators = (path: string): string => (sep === '/' ? path : path.replaceAll('/', sep))

/** Paths as a caller sees them: from the agent's own folder. */
export function shown({ root, cwd }: WorkRecord, items: (string | { path: string })[]): string[] {
  const own = root === cwd ? '' : `${pathIn(root, cwd)}/`
  return items.map((item) => {
    const path = typeof item === 'string' ? item : item.path
    // `relative` is slow enough to matter for a long list.
    return path.startsWith(own)
      ? withSeparators(asText(path.slice(own.length)))
      : relative(cwd, join(root, asText(path)))
  })
}

/** Tells whether a path is one that a caller has named, or unless `exactly`, lies in one. */
export function namedBy(
  { root, cwd }: WorkRecord,
  names: string[],
  { exactly = false } = {},
): (path: string) => boolean {
  const paths = new Set(names.map((name) => pathIn(root, resolve(cwd, name))))
  const isNamed = exactly ? (path: string): boolean => paths.has(path) : coveredBy(paths)
  // A name that is not UTF-8 is asked for as it was shown.
  return (path) => isNamed(asBytes(asText(path)))
}

/** What a result says of a run's work on files. */
export function reportOf(record: WorkRecord, work: RunWork): WorkReport {
  const { changes, files, renamed = [], unseen = [], unread = [], others, conflicts, note, mergedBy } = work
  const report: WorkReport = { files_changed: [...shown(record, changes), ...unseen, ...unread] }
  const unsure = files.filter((file) => file.unsure)
  const [oldNames, newNames] = [0, 1].map((side) =>
    shown(
      record,
      renamed.map((names) => names[side] as string),
    ),
  )
  const merged = hasCopy(record) && mergedBy === undefined ? false : sumOf(record, work).merged
  if (unsure.length > 0) report.unsure = shown(record, unsure)
  if (renamed.length > 0) report.renamed = oldNames?.map((from, at) => ({ from, to: newNames?.[at] as string }))
  if (conflicts) report.conflicts = conflicts
  if (others.length > 0) report.changed_by_others = shown(record, others)
  if (merged !== undefined) report.merged = merged
  if (hasCopy(record) && existsSync(record.copy) && !isLayered(record)) report.copy = cwdInCopy(record)
  if (note) report.note = note
  return report
}
