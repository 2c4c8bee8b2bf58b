// Bubblewrap can make only what exists read-only, so an empty folder holds the place of a protected one that does not.
// The host makes these, and the daemon removes them. Their sticky bit tells them from the user's, even after a crash.
import { lstatSync, mkdirSync, rmdirSync } from 'node:fs'
import { attempt } from '../base/attempt.ts'

const STICKY = 0o1000

export function holdPlace(path: string): void {
  // Where this fails, something is there already, or the agent cannot make anything either.
  attempt(() => mkdirSync(path, STICKY | 0o755))
}

export function isPlaceholder(path: string): boolean {
  // The bit has no use on a folder that only its owner may write.
  return attempt(() => (lstatSync(path, { throwIfNoEntry: false })?.mode ?? 0) & (STICKY | 0o022)) === STICKY
}

/** One in which the user has put something stays. */
export function removePlaceholders(paths: string[]): void {
  for (const path of paths.filter(isPlaceholder)) attempt(() => rmdirSync(path))
}
