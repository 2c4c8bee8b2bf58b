// A copy that lies over a template: how it is put there, and how it becomes a whole folder when it outlasts its run.
import { randomUUID } from 'node:crypto'
import { chmodSync, type Dirent, existsSync, lstatSync, readdirSync, unlinkSync } from 'node:fs'
import { lchown, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { layersFolder, templateOf } from '../../contract/copy-view.ts'
import { makeLayer } from '../../contract/holder.ts'
import { acceptTimes } from './checkout.ts'
import type { Folders } from './folders.ts'
import { giveWay } from './pace.ts'
import { childOf, isVacant, onDisk, parentsOf, statOf } from './paths.ts'
import type { WorkRecord } from './records.ts'
import { remove } from './space.ts'
import type { Match } from './templates.ts'
import type { FolderModes } from './write.ts'

/** How many files are copied at once. */
const BATCH = 64

export const isLayered = ({ copy }: WorkRecord): boolean => Boolean(copy && templateOf(copy))

/** Puts a copy that has its own files over the template, and hides what that has too many. */
export async function layOver({ inView }: Folders, copy: string, { template, gone }: Match): Promise<void> {
  makeLayer(join(layersFolder(copy), randomUUID()), { lower: template.folder, upper: copy, at: copy })
  const showing = new Set([...gone].filter((path) => isVacant(copy, path) && statOf(template.folder, path)))
  const outermost = [...showing].filter((path) => !parentsOf(path).some((parent) => showing.has(parent)))
  if (outermost.length === 0) return
  await inView(copy, async (seen) => {
    for (const path of outermost) await rm(onDisk(seen, path), { recursive: true })
  })
}

/**
 * What `folder` has at the paths that `template` has too. Each folder comes before its entries. A test may leave a
 * folder that only root could read or empty. This opens it, and adds the mode that it had to `closed`.
 */
async function entriesInBoth(folder: string, template: string, closed: FolderModes = []): Promise<Map<string, Dirent>> {
  const list = (root: string, path: string): Dirent[] =>
    readdirSync(onDisk(root, path), { encoding: 'latin1', withFileTypes: true })
  const found = new Map<string, Dirent>()
  const waiting = existsSync(folder) ? [''] : []
  for (const parent of waiting) {
    await giveWay()
    const { mode } = lstatSync(onDisk(folder, parent))
    if ((mode & 0o700) !== 0o700) {
      chmodSync(onDisk(folder, parent), mode | 0o700)
      closed.push([parent, mode])
    }
    const below = new Map(list(template, parent).map((entry) => [entry.name, entry]))
    for (const entry of list(folder, parent).filter(({ name }) => below.has(name))) {
      const path = childOf(parent, entry.name)
      found.set(path, entry)
      if (entry.isDirectory() && below.get(entry.name)?.isDirectory()) waiting.push(path)
    }
  }
  return found
}

/** The files of `template` in whose place the folder of a copy has something of its own. */
export async function filesInBoth(folder: string, template: string): Promise<string[]> {
  return [...(await entriesInBoth(folder, template)).keys()].filter((path) => statOf(template, path)?.isFile())
}

/**
 * Gives a copy all its files, if it lies over a template, since a caller may read it or work in it. It shows the same
 * files after each step, so a crash loses nothing. Call it in the folder's turn, while no run has the copy.
 */
export async function fillIn(folders: Folders, { id, copy }: WorkRecord): Promise<void> {
  const { checkpoints, records, inView } = folders
  const template = copy && existsSync(copy) && templateOf(copy)
  if (!template) return
  const closed: FolderModes = []
  const copyUp = async (seen: string): Promise<void> => {
    const paths = [...(await entriesInBoth(seen, template.folder, closed)).keys()]
    for (let at = 0; at < paths.length; at += BATCH) {
      const lacking = paths.slice(at, at + BATCH).filter((path) => !statOf(copy, path))
      // This changes no owner. But the overlay copies a file, with its times, before any change to it.
      await Promise.all(lacking.map((path) => lchown(onDisk(seen, path), -1, -1)))
      if (lacking.some((path) => !statOf(copy, path))) throw new Error(`The layer of ${copy} did not copy its files.`)
      await giveWay()
    }
  }
  await inView(copy, copyUp, { isDurable: true })
  await remove(template.layer)
  // These are the whiteouts, by which the layer noted what was removed.
  for (const [path, entry] of await entriesInBoth(copy, template.folder)) {
    if (entry.isCharacterDevice()) unlinkSync(onDisk(copy, path))
  }
  for (const [path, mode] of closed.reverse()) chmodSync(onDisk(copy, path), mode)
  records.onChange?.(id)
  if (checkpoints.knows(copy)) await acceptTimes(folders, copy)
}
