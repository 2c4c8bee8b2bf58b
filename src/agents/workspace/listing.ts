// How a folder differs from its index. Git is asked again only if stamps do not show that its last answer still holds.
import { readdirSync } from 'node:fs'
import { attempt } from '../../base/attempt.ts'
import type { GitStore } from './git.ts'
import { mapAtPace } from './pace.ts'
import { childOf, childrenOf, isNotGit, onDisk, parentsOf } from './paths.ts'
import { stampOf } from './stamps.ts'

/** Past this many files or folders, git looks at the files sooner than we do. */
const FEW = { files: 500, folders: 100 }

/** What is known of an index. */
export interface Known {
  /** The folders that hold its files. */
  folders?: string[]
  /** What it lacks, for as long as those folders have this stamp. */
  others?: { paths: string[]; stamp: string }
  /** It has each of its files as it is, for as long as they have this stamp. */
  filesStamp?: string
}

/** A checkpoint's changes to an index. */
interface Update {
  added: Iterable<string>
  isAnyChanged: boolean
  isAnyGone: boolean
}

export interface Listing {
  /** The outermost paths of which the index has nothing. */
  others: Promise<string[]>
  /** A status and then a path, for each of its files that has changed or gone. */
  stale: Promise<string[]>
  knownAfter(update: Update): Promise<Known>
}

/** The folders and the files that lie directly in them, or undefined if those are many. */
function withFiles(root: string, folders: string[]): string[] | undefined {
  if (folders.length > FEW.folders) return undefined
  const paths = [...folders]
  for (const folder of folders) {
    const entries = attempt(() => readdirSync(onDisk(root, folder), { encoding: 'latin1', withFileTypes: true }))
    if (!entries || paths.length + entries.length > FEW.files) return undefined
    for (const entry of entries) if (!entry.isDirectory()) paths.push(childOf(folder, entry.name))
  }
  return paths
}

async function withParentsOf(files: Iterable<string>, folders: string[]): Promise<string[]> {
  const own = new Set(await mapAtPace(files, (path) => path.slice(0, path.lastIndexOf('/') + 1)))
  return [...new Set(folders.concat([...own].flatMap(parentsOf)))]
}

/** `index` is undefined if there is none yet. Each stamp is taken before git looks, so a change meanwhile outdates it. */
export async function listChanges(
  git: GitStore,
  root: string,
  index: string | undefined,
  last: Known = {},
): Promise<Listing> {
  const known: Known = index ? last : { folders: [] }
  const call = { tree: root, index }
  const folders = known.folders && ['', ...known.folders]
  const few = folders && withFiles(root, folders)
  const filesStamp = few && (await stampOf(root, few))
  const isCurrent = !index || (filesStamp !== undefined && filesStamp === known.filesStamp)
  const stale = isCurrent ? Promise.resolve([]) : git.list(['diff-files', '-z', '--name-status'], call)

  let stamp: string | undefined
  async function listOthers(): Promise<string[]> {
    // Git gets its turn to start on the files first.
    await git.open()
    stamp = folders && (await stampOf(root, folders))
    if (known.others && known.others.stamp === stamp) return known.others.paths
    // Without an index every file is new, so git need not be asked.
    if (!index) return childrenOf(root, '').filter(isNotGit)
    const paths = await git.list(['ls-files', '-z', '--others', '--directory'], call)
    return paths.map((path) => path.replace(/\/$/, ''))
  }
  const others = listOthers()

  async function knownAfter({ added, isAnyChanged, isAnyGone }: Update): Promise<Known> {
    if (isAnyGone || !known.folders) return {}
    const files = [...added]
    if (files.length > 0) return { folders: await withParentsOf(files, known.folders) }
    return {
      folders: known.folders,
      others: stamp === undefined ? undefined : { paths: await others, stamp },
      filesStamp: isAnyChanged ? undefined : filesStamp,
    }
  }
  return { others, stale, knownAfter }
}
