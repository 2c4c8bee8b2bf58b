// A stamp is a text that changes whenever one of some files or folders does. Comparing two is far quicker than asking git.
import { type Stats, statfsSync } from 'node:fs'
import { attempt } from '../../base/attempt.ts'
import { mapAtPace } from './pace.ts'
import { statOf } from './paths.ts'

/**
 * Linux's numbers for ext4, XFS, Btrfs, F2FS, ZFS and tmpfs. These date each change at once, by our own clock. A network
 * disk may show old times, and FAT does not date a folder's changes.
 */
const TRUSTED_DISKS = [0xef53, 0x58465342, 0x9123683e, 0xf2f52010, 0x2fc12fc1, 0x01021994]
/** A second change this soon after the first may get the same time. Some disks keep only whole seconds. */
const SAME_TIME_MS = { fine: 50, whole: 2000 }

function isTrusted(root: string): boolean {
  return process.platform === 'linux' && TRUSTED_DISKS.includes(attempt(() => statfsSync(root).type) ?? 0)
}

/** Undefined where a change might not show: on another kind of disk, or just after a change. */
export async function stampOf(root: string, paths: string[]): Promise<string | undefined> {
  const [now, disk] = [Date.now(), statOf(root, '')?.dev]
  if (!isTrusted(root)) return undefined
  const isSettled = ({ ctimeMs }: Stats): boolean => ctimeMs < now - SAME_TIME_MS[ctimeMs % 1000 ? 'fine' : 'whole']
  const lines = await mapAtPace(paths, (path) => {
    const stats = statOf(root, path)
    return stats && stats.dev === disk && isSettled(stats) ? `${stats.ino} ${stats.ctimeMs}` : undefined
  })
  return lines.includes(undefined) ? undefined : lines.join()
}
