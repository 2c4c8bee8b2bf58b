// A path inside a folder is kept as git prints it: `/` between its parts, and one character for each byte. So a name
// that is not UTF-8 survives.
import { lstatSync, readdirSync, type Stats } from 'node:fs'
import { relative, sep } from 'node:path'
import { attempt } from '../../base/attempt.ts'

export const asBytes = (text: string): string => Buffer.from(text).toString('latin1')
export const asText = (path: string): string =>
  /[\x80-\xff]/.test(path) ? Buffer.from(path, 'latin1').toString() : path

export const onDisk = (root: string, path: string): Buffer => Buffer.from(`${asBytes(root)}/${path}`, 'latin1')

/** The path of the absolute `place`, as seen from `root`. */
export const pathIn = (root: string, place: string): string => asBytes(relative(root, place).replaceAll(sep, '/'))

export const statOf = (root: string, path: string): Stats | undefined =>
  attempt(() => lstatSync(onDisk(root, path), { throwIfNoEntry: false }))

export const childOf = (folder: string, name: string): string => (folder ? `${folder}/${name}` : name)

export function childrenOf(root: string, folder: string): string[] {
  return readdirSync(onDisk(root, folder), 'latin1').map((name) => childOf(folder, name))
}

const nameOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1)

export const isNotGit = (path: string): boolean => nameOf(path).toLowerCase() !== '.git'

/** How the name starts under which we write a file, before it is moved into place. */
export const DRAFT = '.dsh-fusion-draft'
export const isDraft = (path: string): boolean => nameOf(path).startsWith(DRAFT)

/** Outermost first. */
export function parentsOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index))
}

/** Tells whether a path is one of `paths` or lies below one. The empty path is the whole folder. */
export function coveredBy(paths: Iterable<string>): (path: string) => boolean {
  const set = new Set(paths)
  return (path) => set.size > 0 && ['', ...parentsOf(path), path].some((one) => set.has(one))
}

/** The same for two paths that the usual disks of macOS and Windows take for one. */
export const folded = (path: string): string => asText(path).normalize().toLowerCase()

/** Whether a path exists with just this spelling. On such a disk `statOf` also finds it by any other. */
export function isSpelled(root: string, path: string): boolean {
  const steps = ['', ...parentsOf(path), path]
  return steps.slice(1).every((step, at) => attempt(() => childrenOf(root, steps[at] as string))?.includes(step))
}

export function isBehindLink(root: string, path: string): boolean {
  return parentsOf(path).some((parent) => statOf(root, parent)?.isSymbolicLink())
}

/** Whether nothing is at a path, and only folders are on the way to it. */
export function isVacant(root: string, path: string): boolean {
  return parentsOf(path).every((parent) => statOf(root, parent)?.isDirectory() !== false) && !statOf(root, path)
}
