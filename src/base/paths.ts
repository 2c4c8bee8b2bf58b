import { existsSync, realpathSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path'
import { attempt } from './attempt.ts'

/** Expands a leading `~`, since a path from a service file or an MCP client's config has not been through a shell. */
export function expandPath(path: string): string {
  return resolve(path.replace(/^~(?=$|[/\\])/, () => homedir()))
}

/** Whether `path` is `folder` or lies below it. Both are real paths. */
export function isWithin(folder: string, path: string): boolean {
  const rest = relative(folder, path)
  return rest !== '..' && !rest.startsWith(`..${sep}`) && !isAbsolute(rest)
}

/** As `realPath`, for many paths at one moment. It looks at a folder that several lie in only once. */
export function realPaths(paths: string[]): string[] {
  const known = new Map<string, string>()
  function follow(path: string): string {
    // Most of the paths that agents are kept from do not exist, and asking first is far quicker than an exception.
    const found = known.get(path) ?? (existsSync(path) && attempt(() => realpathSync.native(path)))
    const parent = dirname(path)
    const real = found || (parent === path ? path : join(follow(parent), basename(path)))
    known.set(path, real)
    return real
  }
  return paths.map(follow)
}

/** Follows links as far as the absolute `path` exists. */
export function realPath(path: string): string {
  return realPaths([path])[0] as string
}
