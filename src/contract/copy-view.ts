// How an agent sees its copy of the user's folder. The daemon lays the copy out, and the guard reads that layout from
// the disk for each command, so a copy can be made anew in the middle of a run.
import { readdirSync, readlinkSync } from 'node:fs'
import { isAbsolute, join, relative } from 'node:path'
import { z } from 'zod'
import { attempt } from '../base/attempt.ts'
import { isWithin, realPath } from '../base/paths.ts'

/**
 * - `placed`: the copy stands at the project's own path. Only bubblewrap can do that.
 * - `hidden`: the user's folder is closed, so a stored path to it fails aloud.
 * - `exposed`: a stored path leads to the user's files.
 */
const VIEWS = ['placed', 'hidden', 'exposed'] as const
export type View = (typeof VIEWS)[number]

/** `path` is the copy of the user's folder `root`. */
export const copyViewSchema = z.object({ root: z.string(), path: z.string(), view: z.enum(VIEWS) })
export type CopyView = z.infer<typeof copyViewSchema>

const moved = (from: string, to: string, path: string): string =>
  isWithin(from, path) ? join(to, relative(from, path)) : path

/** Both leave a path alone that lies elsewhere. */
export const toCopy = (copy: Omit<CopyView, 'view'>, path: string): string => moved(copy.root, copy.path, path)
export const toProject = (copy: Omit<CopyView, 'view'>, path: string): string => moved(copy.path, copy.root, path)

/** Holds a folder for each of a copy's layers. See holder.ts. */
export const layersFolder = (copy: string): string => `${copy}.layers`
/** Holds the templates: checkouts of large projects, each of which is shown by a layer of several copies. */
export const templatesFolder = (copies: string): string => join(copies, '.templates')
/** Holds a link to each thing of the user's that a copy reads where it is, such as git's objects. */
export const borrowedFolder = (copy: string): string => `${copy}.borrowed`

const entriesOf = (folder: string): string[] =>
  (attempt(() => readdirSync(folder)) ?? []).map((name) => join(folder, name))

const placeOf = (layer: string, name: 'at' | 'lower'): string | undefined =>
  attempt(() => readlinkSync(join(layer, name)))

/** Innermost first. `at` is the folder in the copy that the layer covers, or the copy itself for its template. */
export function layersOf(copy: string): { layer: string; at: string }[] {
  return entriesOf(layersFolder(copy))
    .map((layer) => ({ layer, at: placeOf(layer, 'at') ?? '' }))
    .sort((a, b) => b.at.length - a.at.length)
}

/** The template that a copy lies over, and the layer that says so. Undefined for a copy that has all its files. */
export function templateOf(copy: string): { layer: string; folder: string } | undefined {
  const layer = layersOf(copy).find(({ at }) => at === copy)?.layer
  const folder = layer && placeOf(layer, 'lower')
  return layer && folder ? { layer, folder } : undefined
}

/** The templates that no copy lies over. */
export function unusedTemplates(copies: string): string[] {
  const templates = entriesOf(templatesFolder(copies))
  if (templates.length === 0) return []
  const agents = entriesOf(copies).filter((folder) => folder !== templatesFolder(copies))
  const used = new Set(agents.flatMap(entriesOf).map((copy) => templateOf(copy)?.folder))
  return templates.filter((folder) => !used.has(folder))
}

export function borrowedBy(copy: string): { link: string; target: string }[] {
  return entriesOf(borrowedFolder(copy))
    .flatMap(entriesOf)
    .map((link) => ({ link, target: readlinkSync(link) }))
}

/** As Linux has it. */
const MAX_LINKS = 40

/**
 * Follows `path` a step at a time, as the kernel would in a sandbox that has the copy at the project's path. A link's
 * target need not be on the disk, since a layer may show it. `reach` finds the links that only a layer shows.
 */
export function follow(copy: CopyView, path: string, reach = (onDisk: string): string => onDisk): string {
  const steps = path.split('/')
  let [here, links] = ['/', 0]
  for (let step = steps.shift(); step !== undefined; step = steps.shift()) {
    const next = toProject(copy, join(here, step))
    const onDisk = reach(toCopy(copy, next))
    const target = attempt(() => readlinkSync(onDisk))
    if (target === undefined) here = next
    else if (isWithin(borrowedFolder(copy.path), next)) return realPath(join(target, ...steps))
    else if (++links > MAX_LINKS) throw new Error(`${path} has too many levels of links.`)
    else {
      steps.unshift(...target.split('/'))
      if (isAbsolute(target)) here = '/'
    }
  }
  return toCopy(copy, here)
}
