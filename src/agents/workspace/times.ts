// The times of the files that we write. Build tools compare them with those of their output.
import { lutimesSync, type Stats } from 'node:fs'
import { attempt } from '../../base/attempt.ts'
import type { GitStore } from './git.ts'
import { giveWay, mapAtPace } from './pace.ts'
import { isBehindLink, onDisk, statOf } from './paths.ts'
import { ignoredAmong, projectOf } from './repository.ts'

const EXECUTABLE = 0o100
/** The longest that the clock of files lags behind ours. */
export const CLOCK_TICK_MS = 10

/** The file whose times a file of a copy is to have. Undefined for one that keeps the present time. */
export type Dating = (path: string) => Stats | undefined

/** A time is set to the microsecond. */
export const isSameTime = (a: Stats | undefined, b: Stats | undefined): boolean =>
  Boolean(a && b && Math.abs(a.mtimeMs - b.mtimeMs) < 0.01)

/** Dates files as the user has them in `root`, unless they are `altered` or have changed since their checkpoint began `at`. */
export function asUserHas({ root, altered, at }: { root: string; altered: Set<string>; at: number }): Dating {
  return (path) => {
    const stats = altered.has(path) ? undefined : statOf(root, path)
    return stats && stats.ctimeMs <= at ? stats : undefined
  }
}

/** For files that have just been written. Returns those that keep the present time. */
export async function date(folder: string, paths: string[], dating: Dating): Promise<string[]> {
  const fresh: string[] = []
  for (const path of paths) {
    await giveWay()
    const stats = dating(path)
    if (stats) lutimesSync(onDisk(folder, path), stats.atimeMs / 1000, stats.mtimeMs / 1000)
    else fresh.push(path)
  }
  return fresh
}

/**
 * Work may hold what was built from it, such as a small program that git ignores. Written at one moment with its
 * sources, that would look up to date to `make`, whichever sources it was built from. So this gives files that have
 * just been written times a millisecond apart: ignored files are older than the rest, and in both kinds programs are
 * the oldest.
 */
export async function dateSourcesLast(git: GitStore, root: string, written: string[]): Promise<void> {
  const found = await mapAtPace(written, (path) => {
    const stats = isBehindLink(root, path) ? undefined : statOf(root, path)
    return stats?.isFile() ? [{ path, isProgram: Boolean(stats.mode & EXECUTABLE) }] : []
  })
  const files = found.flat()
  if (files.length < 2) return
  const paths = files.map(({ path }) => path)
  const ignored = await ignoredAmong(git, await projectOf(git, root), root, paths)
  const ages = files.map(({ path, isProgram }) => (ignored.has(path) ? 2 : 0) + (isProgram ? 1 : 0))
  if (new Set(ages).size === 1) return
  const now = Date.now()
  for (const [at, path] of paths.entries()) {
    await giveWay()
    const seconds = (now - (ages[at] ?? 0)) / 1000
    // The user may have removed it since.
    attempt(() => lutimesSync(onDisk(root, path), seconds, seconds))
  }
}
