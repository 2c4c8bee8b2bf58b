// The user's repositories. They are only ever read.
import { existsSync, lstatSync, readFileSync, statSync } from 'node:fs'
import { appendFile, cp, mkdir, readdir } from 'node:fs/promises'
import { homedir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { LRUCache } from 'lru-cache'
import { attempt } from '../../base/attempt.ts'
import { isWithin, realPath } from '../../base/paths.ts'
import { replaceFile } from '../../base/write-file.ts'
import { unreached } from '../../contract/holder.ts'
import type { GitStore } from './git.ts'
import { asText, isBehindLink, parentsOf, pathIn, statOf } from './paths.ts'

/** A worktree or a submodule has a `.git` file that leads to its `gitDir`. A worktree shares the `common` one. */
export function gitFoldersOf(checkout: string): { gitDir: string; common: string } | undefined {
  const read = (file: string): string | undefined =>
    attempt(() => (statSync(file).isFile() ? readFileSync(file, 'utf8').trim() : undefined))
  const gitDir = resolve(checkout, read(join(checkout, '.git'))?.replace(/^gitdir: /, '') ?? '.git')
  const common = resolve(gitDir, read(join(gitDir, 'commondir')) ?? '.')
  return existsSync(join(gitDir, 'HEAD')) && existsSync(join(common, 'objects')) ? { gitDir, common } : undefined
}

/** Those of `paths`, in `folder`, that the ignore rules of `project` match. */
export async function ignoredAmong(
  git: GitStore,
  project: string,
  folder: string,
  paths: string[],
): Promise<Set<string>> {
  if (paths.length === 0) return new Set()
  const excludes = join(gitFoldersOf(project)?.common ?? git.folder, 'info', 'exclude')
  const args = ['-c', `core.excludesFile=${unreached(excludes)}`, 'check-ignore', '--no-index', '-z', '--stdin']
  // Without the `./`, a name that starts with a colon would be read as a pattern.
  const input = paths.map((path) => `./${path}`)
  const ignored = await git.list(args, { tree: project, cwd: folder, input, accepts: (code) => code === 1 })
  return new Set(ignored.map((path) => path.slice(2)))
}

/** The checkout that `folder` is part of, or else `folder`. A checkout that ignores it or holds the home folder does not count. */
export async function projectOf(git: GitStore, folder: string): Promise<string> {
  const holdsHome = (path: string): boolean =>
    [homedir(), git.folder].some((home) => isWithin(unreached(path), realPath(home)))
  for (let top = folder; top !== dirname(top) && !holdsHome(top); top = dirname(top)) {
    if (!gitFoldersOf(top)) continue
    return top === folder || (await ignoredAmong(git, top, top, [pathIn(top, folder)])).size > 0 ? folder : top
  }
  return folder
}

const trackedLists = new LRUCache<string, Set<string>>({ max: 8 })

/** The files that a checkout tracks, and the folders that hold them. */
export async function trackedIn(git: GitStore, checkout: string): Promise<Set<string>> {
  const gitDir = gitFoldersOf(checkout)?.gitDir
  const index = gitDir && statSync(join(gitDir, 'index'), { throwIfNoEntry: false })
  if (!index) return new Set()
  const key = `${checkout} ${index.ino} ${index.ctimeMs}`
  const known = trackedLists.get(key)
  if (known) return known
  // A damaged repository is a reason to call an agent, so it must not keep one out.
  const files = await git.list(['-c', 'protocol.allow=never', 'ls-files', '-z'], {
    gitDir,
    tree: checkout,
    accepts: () => true,
  })
  const tracked = new Set(files.flatMap((path) => [...parentsOf(path), path]))
  trackedLists.set(key, tracked)
  return tracked
}

/** The parts of a repository that a copy gets: those that all its worktrees share, and those of one. */
const SHARED_PARTS = ['config', 'packed-refs', 'refs', 'reftable', 'shallow', 'info', 'hooks', 'git-crypt']
const OWN_PARTS = /^(HEAD|index|sharedindex\..*|config\.worktree|info)$/
/**
 * A worktree's config may be that of a bare repository. The copy's files have the times that the index knows but other
 * inodes, so without the last two `git status` would read them all.
 */
const COPY_CONFIG = '\n[core]\n\tbare = false\n\tcheckStat = minimal\n\ttrustctime = false\n'

/**
 * Gives `copy` a repository of its own, with the branches, the index and the hooks of `checkout`. It keeps one that it
 * has already. `borrow` returns the path by which the copy can read a folder of objects.
 */
export async function copyRepository(
  git: GitStore,
  { checkout, copy }: { checkout: string; copy: string },
  borrow: (objects: string) => Promise<string>,
): Promise<void> {
  const folders = gitFoldersOf(checkout)
  if (!folders || isBehindLink(copy, '.git/objects/info/alternates')) return
  const { gitDir, common } = folders
  const target = join(copy, '.git')
  const had = statOf(copy, '.git')
  if (had && !statOf(copy, '.git/objects/info')?.isDirectory()) return
  await mkdir(join(target, 'objects/info'), { recursive: true })
  replaceFile(join(target, 'objects/info/alternates'), `${await borrow(join(common, 'objects'))}\n`)
  // Git LFS looks for its own objects beside those.
  if (existsSync(join(common, 'lfs'))) await borrow(join(common, 'lfs'))
  if (had) return
  await mkdir(join(target, 'refs'))
  const parts = [
    ...SHARED_PARTS.map((name) => [common, name] as const),
    ...(await readdir(gitDir)).filter((name) => OWN_PARTS.test(name)).map((name) => [gitDir, name] as const),
  ]
  const filter = (path: string): boolean => {
    const stats = lstatSync(path, { throwIfNoEntry: false })
    const isHookLink = stats?.isSymbolicLink() && isWithin(join(common, 'hooks'), path) && process.platform !== 'win32'
    return !/\.(lock|sample)$/.test(path) && Boolean(stats?.isFile() || stats?.isDirectory() || isHookLink)
  }
  const options = { recursive: true, preserveTimestamps: true, verbatimSymlinks: true, filter }
  for (const [folder, name] of parts) await cp(join(folder, name), join(target, name), options)
  await appendFile(join(target, 'config'), COPY_CONFIG)
  // A submodule's config names its working tree.
  for (const file of ['config', 'config.worktree'].map((name) => join(target, name)).filter(existsSync)) {
    await git.run(['config', '--file', file, '--unset-all', 'core.worktree'], { accepts: (code) => code === 5 })
  }
}

/** Runs a git command that only reads the repository of `project`. Undefined if it has none. Damage gives no output. */
async function ask(git: GitStore, project: string, args: string[], lines?: string[]): Promise<string | undefined> {
  const gitDir = gitFoldersOf(project)?.gitDir
  // An empty line ends git's list, before the NUL that follows our input.
  const input = lines && [`${lines.join('\n')}\n\n`]
  return (
    gitDir && (await git.run(['-c', 'protocol.allow=never', ...args], { gitDir, input, accepts: () => true })).output
  )
}

export const STASH = 'refs/stash'

/** The stash and the branches of `copy` that have commits which neither its HEAD nor `checkout` has. */
export async function refsSetAside(git: GitStore, checkout: string, copy: string): Promise<string[]> {
  const refsOf = async (project: string, ...filter: string[]): Promise<string[]> => {
    const args = ['for-each-ref', '--format=%(objectname) %(refname)', ...filter, 'refs/heads', STASH]
    return ((await ask(git, project, args)) ?? '').split('\n').filter(Boolean)
  }
  if (!gitFoldersOf(copy)) return []
  // The copy borrows the checkout's objects, and cannot be read once that has been moved.
  if (!gitFoldersOf(checkout)) return existsSync(join(copy, '.git', STASH)) ? [STASH] : []
  const [own, users] = await Promise.all([refsOf(copy, '--no-merged=HEAD'), refsOf(checkout)])
  const known = new Set(users)
  const aside: string[] = []
  for (const tip of own.filter((one) => !known.has(one))) {
    const [commit, ref] = tip.split(' ') as [string, string]
    if (!(await ask(git, checkout, ['cat-file', '-t', commit]))) aside.push(ref)
  }
  return aside
}

/** Null with a detached HEAD, and undefined outside a repository. */
export async function branchOf(git: GitStore, folder: string): Promise<string | null | undefined> {
  const said = await ask(git, await projectOf(git, folder), ['symbolic-ref', '-q', 'HEAD'])
  return said === undefined ? undefined : asText(said.trim().replace('refs/heads/', '')) || null
}

/** The commit that is checked out, and the newest stash. */
export interface Head {
  commit?: string
  stash?: string
}

export async function headOf(git: GitStore, folder: string): Promise<Head> {
  const said = (await ask(git, await projectOf(git, folder), ['show-ref', '--head', STASH])) ?? ''
  return { commit: /^(\w+) HEAD$/m.exec(said)?.[1], stash: /^(\w+) refs\/stash$/m.exec(said)?.[1] }
}

export async function isAncestor(git: GitStore, folder: string, commit: string, of: string): Promise<boolean> {
  return commit === of || (await ask(git, await projectOf(git, folder), ['merge-base', commit, of]))?.trim() === commit
}

/** The files of `folder` that a commit, a checkout or a stash has touched between two moments. */
export async function movedByGit(git: GitStore, folder: string, before: Head, after: Head): Promise<Set<string>> {
  const questions: string[][] = []
  const diff = ['diff-tree', '-r', '-z', '--name-only', '--no-renames']
  if (before.commit && after.commit && before.commit !== after.commit) {
    questions.push([...diff, before.commit, after.commit])
  }
  for (const stash of before.stash === after.stash ? [] : [before.stash, after.stash]) {
    // A stash's third parent has the untracked files.
    if (stash) questions.push([...diff, `${stash}^`, stash], ['ls-tree', '-r', '-z', '--name-only', `${stash}^3`])
  }
  return filesNamedBy(git, folder, questions)
}

/** The files of `folder` that were changed by the commits up to `commit` that none of the `old` ones has. */
export function committedSince(git: GitStore, folder: string, old: string[], commit: string): Promise<Set<string>> {
  const log = ['log', '-z', '--format=', '--name-only', '--no-renames', '--no-show-signature', '--root', '--stdin']
  return filesNamedBy(git, folder, [log], [commit, ...old.map((one) => `^${one}`)])
}

async function filesNamedBy(
  git: GitStore,
  folder: string,
  questions: string[][],
  lines?: string[],
): Promise<Set<string>> {
  if (questions.length === 0) return new Set()
  const project = await projectOf(git, folder)
  const prefix = project === folder ? '' : `${pathIn(project, folder)}/`
  const answers = await Promise.all(questions.map((args) => ask(git, project, args, lines)))
  const paths = answers.flatMap((answer) => answer?.split('\0') ?? [])
  return new Set(paths.filter((path) => path.startsWith(prefix)).map((path) => path.slice(prefix.length)))
}
