// Where a folder's repository stands. A run asks at its start, at its end and after each command, so one call tells all.
import type { GitStore } from './git.ts'
import { asText } from './paths.ts'
import { branchOf, gitFoldersOf, type Head, headOf, projectOf, STASH } from './repository.ts'

export interface Position {
  /** Null with a detached HEAD, and undefined outside a repository. */
  branch?: string | null
  head: Head
  /** The commits at the tips of all branches. */
  tips: string[]
}

const REFS = ['for-each-ref', '--format=%(objectname) %(refname) %(HEAD)', 'refs/heads', 'refs/remotes', STASH]

export async function positionOf(git: GitStore, folder: string): Promise<Position> {
  const gitDir = gitFoldersOf(await projectOf(git, folder))?.gitDir
  if (!gitDir) return { head: {}, tips: [] }
  const { output } = await git.run(['-c', 'protocol.allow=never', ...REFS], { gitDir, accepts: () => true })
  const [, commit, branch] = /^(\w+) refs\/heads\/(.+) \*$/m.exec(output) ?? []
  const tips = output.match(/^\w+(?= refs\/(heads|remotes)\/)/gm) ?? []
  if (branch) {
    const stash = /^(\w+) refs\/stash /m.exec(output)?.[1]
    return { branch: asText(branch), head: { commit, stash }, tips }
  }
  // The list names neither a detached HEAD nor a branch that has no commit yet.
  const [name, head] = await Promise.all([branchOf(git, folder), headOf(git, folder)])
  return { branch: name, head, tips }
}
