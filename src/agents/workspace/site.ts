// Work belongs to one folder, and to the branch that was checked out there. A path alone names neither.
import { z } from 'zod'
import { refusal } from '../../contract/advice.ts'
import type { GitStore } from './git.ts'
import { statOf } from './paths.ts'
import { type Position, positionOf } from './position.ts'
import { isAncestor } from './repository.ts'
import { REFUSALS } from './words.ts'

export const siteSchema = z.object({
  root: z.string(),
  /** Work from before 0.3.0 knows only its path. */
  inode: z.number().optional(),
  /** Null with a detached HEAD, and unset outside a repository. */
  branch: z.string().nullish(),
  /** Set with a detached HEAD. Its commit, and those made on top of it, then stand for the branch. */
  commit: z.string().optional(),
})
export type Site = z.infer<typeof siteSchema>

/** A site with no branch yet. Throws if there is no such folder. */
export function folderAt(root: string): Site {
  requireFolder({ root })
  return { root, inode: statOf(root, '')?.ino }
}

export function onBranch(folder: Site, { branch, head }: Position): Site {
  return { ...folder, branch, ...(branch === null && { commit: head.commit }) }
}

export async function siteOf(git: GitStore, root: string): Promise<Site> {
  return onBranch(folderAt(root), await positionOf(git, root))
}

export function isInPlace({ root, inode }: Site): boolean {
  const stats = statOf(root, '')
  return Boolean(stats?.isDirectory() && (inode === undefined || inode === stats.ino))
}

export function requireFolder(site: Site): void {
  if (isInPlace(site)) return
  const isReplaced = Boolean(statOf(site.root, ''))
  throw refusal('conflict', REFUSALS, (say) => [(isReplaced ? say.replaced : say.moved)(site.root), say.moveBack])
}

async function isSameLine(git: GitStore, site: Site, now: Site): Promise<boolean> {
  if (site.branch === undefined) return true
  if (site.branch !== now.branch) return false
  return !site.commit || (await isAncestor(git, site.root, site.commit, now.commit ?? site.commit))
}

/** Returns the site as it is now, and throws if that is another. */
export async function requireSite(git: GitStore, site: Site): Promise<Site> {
  requireFolder(site)
  const now = await siteOf(git, site.root)
  if (await isSameLine(git, site, now)) return now
  throw refusal('conflict', REFUSALS, (say) => {
    const named = ({ branch, commit }: Site): string =>
      branch ? say.branch(branch) : commit ? say.commit(commit.slice(0, 10)) : say.noBranch
    return [say.elsewhere(named(site), site.root, named(now)), say.switchBack]
  })
}

export const isAt = (git: GitStore, site: Site): Promise<boolean> => requireSite(git, site).then(Boolean, () => false)
