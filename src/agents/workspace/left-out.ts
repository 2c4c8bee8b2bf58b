// How a copy gets what its checkpoint leaves out: dependencies, build output and large ignored files.
import { execFile } from 'node:child_process'
import { hash, randomUUID } from 'node:crypto'
import { constants, type Stats } from 'node:fs'
import { copyFile, cp, lstat, mkdir, readdir, readlink, rm, symlink } from 'node:fs/promises'
import { basename, dirname, isAbsolute, join } from 'node:path'
import { promisify } from 'node:util'
import { attempt } from '../../base/attempt.ts'
import { realPath } from '../../base/paths.ts'
import {
  borrowedBy,
  borrowedFolder,
  type CopyView,
  layersFolder,
  layersOf,
  toProject,
} from '../../contract/copy-view.ts'
import { makeLayer } from '../../contract/holder.ts'
import { canLayer } from '../confinement/system.ts'
import { linkInCopy } from './links.ts'
import { giveWay } from './pace.ts'
import { asBytes, asText, childrenOf, pathIn, statOf } from './paths.ts'
import { remove } from './space.ts'
import { BUILT, exceeds, IGNORED_LIMIT, INSTALLED, type Size } from './survey.ts'

/** Build output up to this size is copied, since builds often begin by deleting it and a layer can only be emptied. */
const BUILT_LIMIT: Size = { files: 5000, bytes: 200 * 1024 ** 2 }
/** A file of a lent folder up to this size is copied, since tools rewrite such files as the list of packages. */
const SMALL_FILE_BYTES = 1024 ** 2
/** Tools write in these, and make them anew. */
const CACHES = /^(\.cache|\.vite(st)?(-\w+)?|\.tmp|__pycache__|\.(pytest|mypy|ruff)_cache)$/
/** Their entries are packages, or links to them. */
const GROUPS = /^(@.+|\.bin)$/

/** A package's files may keep the `mtime` that they have in its archive. */
const installedAt = ({ mtimeMs, birthtimeMs }: Stats): number => Math.max(mtimeMs, birthtimeMs)

export interface Layout extends CopyView {
  /** Without a sandbox that guards the user's files, nothing links to them. */
  sandboxed: boolean
}

/** Lets the copy read `source` where it is. Returns a path to it that works both inside and outside the sandbox. */
export async function borrow(copy: string, source: string): Promise<string> {
  // What lies side by side stays so, as Git LFS expects of its folder and git's objects.
  const link = join(borrowedFolder(copy), hash('sha256', dirname(source)).slice(0, 16), basename(source))
  await mkdir(dirname(link), { recursive: true })
  await rm(link, { force: true })
  await symlink(source, link, 'junction')
  return link
}

async function copyLink(copy: CopyView, source: string, target: string): Promise<void> {
  const text = await readlink(source)
  await symlink(linkInCopy(copy, source, text), target, isAbsolute(text) ? 'junction' : undefined)
}

/**
 * Makes a real folder of links to the packages. The sandbox lets nothing write through them, and the agent can still
 * add or replace a package. Hard links would be quicker to read, but a write to one changes the user's file.
 */
async function lend(copy: CopyView, source: string, target: string, opened = true): Promise<void> {
  const stats = await lstat(source)
  if (stats.isSymbolicLink()) return copyLink(copy, source, target)
  // On Windows a link to a file needs Developer Mode, unlike a junction to a folder.
  const mayLinkFile = stats.size > SMALL_FILE_BYTES && process.platform !== 'win32'
  if (stats.isFile()) return mayLinkFile ? symlink(source, target) : copyFile(source, target)
  if (!stats.isDirectory()) return
  if (!opened) return symlink(source, target, 'junction')
  await mkdir(target)
  const names = (await readdir(source)).filter((name) => !CACHES.test(name))
  await Promise.all(names.map((name) => lend(copy, join(source, name), join(target, name), GROUPS.test(name))))
}

/** Lends what the user has installed since the time `made`. What the agent has added or removed stays so. */
async function lendNew(copy: CopyView, source: string, target: string, made: number): Promise<void> {
  for (const name of (await readdir(source)).filter((one) => !CACHES.test(one))) {
    const [from, to] = [join(source, name), join(target, name)]
    const [theirs, own] = await Promise.all([lstat(from), lstat(to).catch(() => undefined)])
    if (!own && installedAt(theirs) > made) await lend(copy, from, to, GROUPS.test(name))
    if (GROUPS.test(name) && own?.isDirectory() && theirs.isDirectory()) await lendNew(copy, from, to, made)
  }
}

/** Takes the links that `lend` made out of `target`, and leaves what the agent put there. Returns whether it had any. */
async function unlend(source: string, target: string, opened = true): Promise<boolean> {
  if ((await readlink(target).catch(() => '')) === source) return rm(target).then(() => true)
  const isFolder = opened && (await lstat(target)).isDirectory()
  const each = (name: string): Promise<boolean> => unlend(join(source, name), join(target, name), GROUPS.test(name))
  return isFolder && (await Promise.all((await readdir(target)).map(each))).includes(true)
}

/** Shares no file with the user's folder, and keeps what `target` has already. The disk clones files where it can. */
function duplicate(copy: CopyView, source: string, target: string): Promise<void> {
  const filter = async (from: string, to: string): Promise<boolean> => {
    const [stats, there] = await Promise.all([lstat(from), lstat(to).catch(() => undefined)])
    if (there) return stats.isDirectory() && there.isDirectory()
    if (stats.isSymbolicLink()) await copyLink(copy, from, to)
    return stats.isFile() || stats.isDirectory()
  }
  return cp(source, target, { recursive: true, preserveTimestamps: true, mode: constants.COPYFILE_FICLONE, filter })
}

/** Brings into a duplicate what the user has installed since the time `made`, and leaves what the agent wrote later. */
async function catchUp(copy: CopyView, source: string, target: string, made: number): Promise<void> {
  const [theirs, own] = await Promise.all([source, target].map((path) => lstat(path).catch(() => undefined)))
  if (!theirs || CACHES.test(basename(source))) return
  if (theirs.isDirectory() && own?.isDirectory()) {
    for (const name of await readdir(source)) await catchUp(copy, join(source, name), join(target, name), made)
    return
  }
  if (installedAt(theirs) <= (own?.ctimeMs ?? made)) return
  await remove(target)
  await duplicate(copy, source, target)
}

/** What we cannot read, the agent could not have read in the user's folder either. */
function unlessUnreadable(error: NodeJS.ErrnoException): void {
  if (error.code !== 'EACCES' && error.code !== 'ENOENT') throw error
}

/**
 * Has the sandbox show `source` at `target`, which takes what the agent writes.
 * Build output is shown as hard links to its present files, since a later build of the user's would otherwise pass
 * for a build of the agent's sources.
 */
async function layer(copy: CopyView, source: string, target: string, isBuilt: boolean): Promise<void> {
  const folder = join(layersFolder(copy.path), randomUUID())
  const frozen = join(folder, 'frozen')
  await Promise.all([target, folder].map((path) => mkdir(path, { recursive: true })))
  // That fails where the project is on another disk. `changedBeneath` then tells of such a build.
  const isFrozen = isBuilt && (await promisify(execFile)('cp', ['-al', source, frozen]).then(Boolean, () => false))
  makeLayer(folder, { lower: isFrozen ? frozen : source, upper: target, at: target })
}

async function provideInPlace(copy: Layout, path: string, isPartial: boolean): Promise<void> {
  const [source, target] = [join(copy.root, asText(path)), join(copy.path, asText(path))]
  const isFolder = (await lstat(source)).isDirectory()
  const isBuilt = BUILT.test(path) && !INSTALLED.test(path)
  const isSmall = !isPartial && !exceeds(copy.root, path, isBuilt || !isFolder ? BUILT_LIMIT : IGNORED_LIMIT)
  if (isSmall) return duplicate(copy, source, target)
  if (!isFolder) return symlink(await borrow(copy.path, source), target)
  // A link to the user's folder would lead back into the copy, so without layers there is only copying.
  return canLayer(source, dirname(copy.path)) ? layer(copy, source, target, isBuilt) : duplicate(copy, source, target)
}

async function provideElsewhere(copy: Layout, path: string, isPartial: boolean): Promise<void> {
  const [source, target] = [join(copy.root, asText(path)), join(copy.path, asText(path))]
  const isBuilt = BUILT.test(path)
  if (CACHES.test(basename(source)) || (isBuilt && exceeds(copy.root, path, BUILT_LIMIT))) return
  if (!copy.sandboxed || isBuilt || isPartial) return duplicate(copy, source, target)
  await borrow(copy.path, source)
  await lend(copy, source, target)
}

/** Gives the copy the user's `path`. It may have come over from an earlier copy, in which it `wasLayer`. */
export async function provide(copy: Layout, path: string, wasLayer: boolean): Promise<void> {
  const [source, target] = [join(copy.root, asText(path)), join(copy.path, asText(path))]
  const there = statOf(copy.path, path)
  if (there && !wasLayer) {
    if (copy.sandboxed && copy.view !== 'placed') {
      if (!BUILT.test(path)) await borrow(copy.path, source)
      if (basename(source) !== 'node_modules' || !there.isDirectory()) return
      return lendNew(copy, source, target, there.birthtimeMs).catch(unlessUnreadable)
    }
    if (!(await unlend(source, target))) {
      // Otherwise a check would run on packages that the folder no longer has.
      if (!INSTALLED.test(path)) return
      return catchUp(copy, source, target, there.birthtimeMs).catch(unlessUnreadable)
    }
  }
  // A layer is mounted wherever a link leads, so it must not be put on one.
  if (statOf(copy.path, path)?.isDirectory() === false || basename(source) === '__pycache__') return
  await mkdir(dirname(target), { recursive: true })
  await (copy.view === 'placed' ? provideInPlace : provideElsewhere)(copy, path, Boolean(there)).catch(unlessUnreadable)
}

/** Whether anything in a path that no checkpoint takes was written after `time`. Links are not followed. */
export async function isTouched(place: string, time: number): Promise<boolean> {
  const stats = CACHES.test(basename(place)) ? undefined : await lstat(place).catch(() => undefined)
  if (!stats?.isDirectory()) return Boolean(stats && stats.ctimeMs > time)
  for (const name of await readdir(place).catch(() => [])) if (await isTouched(join(place, name), time)) return true
  return false
}

/** Whether a file at or below `path` has newer content than `time`. Its `ctime` would also change with a hard link. */
async function hasNewer(folder: string, path: string, time: number, depth: number): Promise<boolean> {
  await giveWay()
  const stats = CACHES.test(basename(path)) ? undefined : statOf(folder, path)
  if (!stats?.isDirectory()) return Boolean(stats && stats.mtimeMs > time)
  const children = depth > 0 ? attempt(() => childrenOf(folder, path)) : []
  for (const child of children ?? []) if (await hasNewer(folder, child, time, depth - 1)) return true
  return false
}

/** The things of the user's that a copy shows where they are, and that have changed since it was given them. */
export async function changedBeneath(copy: Omit<CopyView, 'view'>, leftOut: string[]): Promise<string[]> {
  const shown = [
    ...layersOf(copy.path).map(({ layer, at }) => ({ link: join(layer, 'lower'), source: toProject(copy, at) })),
    ...borrowedBy(copy.path).map(({ link, target }) => ({ link, source: target })),
  ]
  const changed: string[] = []
  for (const { link, source } of shown) {
    const [path, place, time] = [pathIn(copy.root, source), realPath(link), (await lstat(link)).mtimeMs]
    // Each package manager rewrites a file at the top of `node_modules`, which spares a look at all the rest.
    const depth = basename(source) === 'node_modules' ? 1 : Number.POSITIVE_INFINITY
    if (leftOut.includes(path) && (await hasNewer(dirname(place), asBytes(basename(place)), time, depth)))
      changed.push(path)
  }
  return changed
}
