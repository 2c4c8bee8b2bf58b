// A check runs in the agent's copy, and may write there: a snapshot, a formatter's fix, a report. None of that is the
// agent's work, and none of it was there when the check began, so it must not land.
import { chmodSync, existsSync, rmSync } from 'node:fs'
import { setTimeout as delay } from 'node:timers/promises'
import { replaceFile } from '../../base/write-file.ts'
import { type Change, reversed } from './changes.ts'
import type { Folders } from './folders.ts'
import type { GitStore } from './git.ts'
import { isBehindLink, onDisk } from './paths.ts'
import { plan, stepsOf } from './plan.ts'
import type { CopyRecord } from './records.ts'
import { CLOCK_TICK_MS } from './times.ts'
import { foldersAbove, modesOf, write } from './write.ts'

/** It lies beside the copy, where no command can write, and goes with it. */
const markOf = (copy: string): string => `${copy}.under-check`

/** From now on, what is written in the copy is no part of the work. That holds after a crash too. */
export const markUnderCheck = ({ copy }: CopyRecord): void => replaceFile(markOf(copy), '')

async function takeBack(git: GitStore, copy: string, written: Change[]): Promise<void> {
  // A test may leave a folder that only root could empty.
  for (const [path, mode] of await modesOf(copy, await foldersAbove(written))) {
    if (!isBehindLink(copy, path)) chmodSync(onDisk(copy, path), mode | 0o700)
  }
  const { outcomes, conflicts, stamps } = await plan(git, copy, written.map(reversed), { choice: 'replace' })
  if (conflicts.length > 0) throw new Error('What its check wrote is in the way of its work.')
  await write(git, copy, { steps: stepsOf(outcomes), stamps })
}

/** Puts the copy back as it was before its check, if it has had one. Call it in the folder's turn. */
export async function takeBackCheck({ git, checkpoints, records, inView }: Folders, record: CopyRecord): Promise<void> {
  const { copy, open, made } = record
  if (!existsSync(markOf(copy))) return
  try {
    if (!open || !made || !existsSync(copy)) return
    const written = await checkpoints.between(open.before, await checkpoints.take(copy, made.base))
    if (written.length > 0) await inView(copy, (seen) => takeBack(git, seen, written), { isDurable: true })
    // Nor does what it built count as the agent's.
    made.at = Date.now()
    await delay(CLOCK_TICK_MS)
  } catch (error) {
    // The work is held apart from the copy. Without `made`, the copy is never read again.
    record.made = undefined
    throw error
  } finally {
    records.save(record)
    rmSync(markOf(copy))
  }
}

/**
 * What a run has changed, if it was at work in its copy `earlier` too. The copy was made anew in between, with what
 * others had merged, so the agent's own part of each file is the one that is held.
 */
export function withEarlier(earlier: Change[] | undefined, latest: Change[], held: Change[]): Change[] {
  if (!earlier) return latest
  const touched = new Set([...earlier, ...latest].map(({ path }) => path))
  return held.filter(({ path }) => touched.has(path))
}
