import { hash } from 'node:crypto'
import type { Stats } from 'node:fs'
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { z } from 'zod'
import type { GitStore } from './git.ts'
import { mapAtPace } from './pace.ts'

/** One state of a file: its whole mode in octal and its blob, such as `100600 9daeaf…`. Null where there is no file. */
const versionSchema = z
  .string()
  .regex(/^1[02][0-7]{4} [0-9a-f]{40}$/)
  .nullable()
export type Version = z.infer<typeof versionSchema>

export const changeSchema = z.object({ path: z.string(), from: versionSchema, to: versionSchema })
export type Change = z.infer<typeof changeSchema>

const LINK = '120000'

export const modeOf = (version: string): string => version.slice(0, 6)
export const blobOf = (version: string): string => version.slice(7)
export const isLink = (version: Version): boolean => version?.startsWith(LINK) ?? false
export const isPlain = (version: Version): version is string => version !== null && !isLink(version)
export const reversed = ({ path, from, to }: Change): Change => ({ path, from: to, to: from })

/** What git calls these bytes, of which each character is one. */
export const blobFor = (bytes: string): string => hash('sha1', Buffer.from(`blob ${bytes.length}\0${bytes}`, 'latin1'))

export function modeOnDisk(stats: Stats): string {
  if (stats.isSymbolicLink()) return LINK
  return process.platform === 'win32' ? '100644' : (stats.mode & 0o100777).toString(8)
}

/** All that git keeps of a mode. */
export function gitMode(mode: string): string {
  if (mode === LINK) return mode
  return Number.parseInt(mode, 8) & 0o100 ? '100755' : '100644'
}

type Files = [path: string, version: Version][]

/** Puts these files into an index, in place of those that it has. */
export async function putInIndex(git: GitStore, index: string, files: Files): Promise<void> {
  const rowOf = (one: Version): string => (one ? `${gitMode(modeOf(one))} ${blobOf(one)}` : `0 ${'0'.repeat(40)}`)
  const input = await mapAtPace(files, ([path, one]) => `${rowOf(one)}\t${path}`)
  await git.run(['update-index', '-z', '--index-info'], { index, input })
}

/** A tree of just these files, or the tree `over` with them in place of its own. */
export function treeOf(git: GitStore, files: Files, over?: string): Promise<string> {
  return git.inScratch(async (scratch) => {
    const index = join(scratch, 'index')
    if (over) await git.run(['read-tree', over], { index })
    await putInIndex(git, index, over ? files : files.filter(([, one]) => one))
    return git.line(['write-tree'], { index })
  })
}

/** The trees before and after these changes. */
export function treesOf(git: GitStore, changes: Change[]): Promise<string[]> {
  const side = async (which: 'from' | 'to'): Promise<string> =>
    treeOf(git, await mapAtPace(changes, (change) => [change.path, change[which]]))
  return Promise.all([side('from'), side('to')])
}

/** Writes each version into `scratch`, as a file named by its blob, and returns that folder. A link is its target. */
export async function unpack(git: GitStore, versions: Version[], scratch: string): Promise<string> {
  const blobs = new Set(versions.flatMap((version) => (version ? [blobOf(version)] : [])))
  const call = { index: join(scratch, 'index'), tree: join(scratch, 'blobs') }
  mkdirSync(call.tree)
  if (blobs.size === 0) return call.tree
  // In order, since git is slow to put each into the middle of a long index.
  const input = await mapAtPace([...blobs].sort(), (blob) => `100644 ${blob}\t${blob}`)
  await git.run(['update-index', '-z', '--index-info'], { ...call, input })
  await git.run(['checkout-index', '--all'], call)
  return call.tree
}
