import { hash } from 'node:crypto'
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, type Stats } from 'node:fs'
import { cp } from 'node:fs/promises'
import { join } from 'node:path'
import { z } from 'zod'
import { attempt } from '../../base/attempt.ts'
import type { FusionError } from '../../base/errors.ts'
import { realPath } from '../../base/paths.ts'
import { removeTree, replaceFile } from '../../base/write-file.ts'
import { refusal } from '../../contract/advice.ts'
import { type Change, gitMode, modeOnDisk, treeOf, type Version } from './changes.ts'
import type { GitStore } from './git.ts'
import { type Known, listChanges } from './listing.ts'
import type { InView } from './merged-view.ts'
import { giveWay, mapAtPace } from './pace.ts'
import { childrenOf, coveredBy, folded, isBehindLink, isSpelled, parentsOf, statOf } from './paths.ts'
import { projectOf } from './repository.ts'
import { remove } from './space.ts'
import { FOLDER_LIMIT, isFileOrLink, isReadable, requireWithin, type Size, type Survey, survey } from './survey.ts'
import { REFUSALS } from './words.ts'

const notesSchema = z.object({
  /** The files whose mode is not the one that git gives them, such as a `.env` that only its owner may read. */
  modes: z.array(z.tuple([z.string(), z.string()])),
  repositories: z.array(z.string()),
})
type Notes = z.infer<typeof notesSchema>

/** A folder at one moment. */
export const checkpointSchema = notesSchema.extend({
  tree: z.string(),
  leftOut: z.array(z.string()),
  emptyFolders: z.array(z.string()),
})
export type Checkpoint = z.infer<typeof checkpointSchema>

/** From this version on, git can put many files into one pack, which is far quicker than a file for each. */
const PACKS_IN_BULK = 2.037
const BULK_FILES = 200
/** Git compares whole seconds, so it misses a `chmod` that follows a change this closely. */
export const RECENT_MS = 2000
const TRIES = 3

/** Takes and compares checkpoints. Each folder has an index here, so that only what changed is read again. */
export class Checkpoints {
  /** Hears of the files that a checkpoint has read again, since their content, mode or time may have changed. */
  onRead: ((root: string, paths: Iterable<string>) => void) | undefined
  readonly #git: GitStore
  readonly #inView: InView
  readonly #limit: Size
  /** `recent` are the files whose mode the next checkpoint must look at itself. */
  readonly #latest = new Map<string, { tree: string; recent: string[] | 'all'; taken?: Checkpoint } & Known>()

  constructor(git: GitStore, inView: InView, limit = FOLDER_LIMIT) {
    this.#git = git
    this.#inView = inView
    this.#limit = limit
  }

  indexOf(root: string): string {
    return this.#filesOf(root).index
  }

  knows(root: string): boolean {
    return existsSync(this.indexOf(root))
  }

  /**
   * What `earlier` left out stays out. With `onlyKnown`, so does every file that is new or has grown past the limit.
   * Call it in the folder's turn, since two calls at once would share an index.
   */
  async take(root: string, earlier?: Checkpoint, onlyKnown = false): Promise<Checkpoint> {
    await this.#git.open()
    if (realPath(root) !== root) throw refusal('refused', REFUSALS, (say) => [say.isLink(root)])
    if (!existsSync(root)) {
      return { tree: await treeOf(this.#git, []), modes: [], repositories: [], leftOut: [], emptyFolders: [] }
    }
    for (let tries = 1; ; tries++) {
      try {
        return await this.#inView(root, (seen) => this.#take(seen, root, onlyKnown ? [''] : (earlier?.leftOut ?? [])))
      } catch (error) {
        // Git gives up on a file that changes while it is read. The last try starts a new index, in case that is damaged.
        if (tries === TRIES || ['too_large', 'timeout'].includes((error as FusionError).code)) throw error
        if (tries === TRIES - 1) this.forget(root)
      }
    }
  }

  /** As `take`, with an index of its own that starts as the folder's. `forget(name)` removes that. */
  async takeAside(root: string, earlier: Checkpoint, name: string): Promise<Checkpoint> {
    // An index keeps its time, by which git knows the files that may have changed as it was written.
    const asItIs = { recursive: true, preserveTimestamps: true }
    if (!this.knows(name)) {
      await cp(this.#filesOf(root).folder, this.#filesOf(name).folder, asItIs)
      const latest = this.#latest.get(root)
      if (latest) this.#latest.set(name, latest)
    }
    return this.#take(root, name, earlier.leftOut)
  }

  /** The last checkpoint that this daemon took of `root`. */
  lastOf(root: string): Checkpoint | undefined {
    return this.#latest.get(root)?.taken
  }

  /** All the folders of a checkpoint of `root`. */
  async foldersOf(root: string, { tree, emptyFolders, leftOut }: Checkpoint): Promise<Set<string>> {
    const latest = this.#latest.get(root)
    const known = latest?.tree === tree ? latest : { folders: undefined }
    known.folders ??= await this.#git.list(['ls-tree', '-r', '-d', '-z', '--name-only', tree])
    return new Set([...known.folders, ...emptyFolders, ...[...emptyFolders, ...leftOut].flatMap(parentsOf)])
  }

  /** These files as a checkpoint has them, each as a change that changes nothing. */
  async unchanged({ tree, modes }: Checkpoint, paths: string[]): Promise<Change[]> {
    const versions = new Map<string, Version>(paths.map((path) => [path, null]))
    const ownModes = new Map(modes)
    for (const row of paths.length > 0 ? await this.#git.list(['ls-tree', '-r', '-z', tree]) : []) {
      await giveWay()
      const path = row.slice(row.indexOf('\t') + 1)
      const [mode, , blob] = row.split(/[ \t]/)
      if (versions.has(path)) versions.set(path, `${ownModes.get(path) ?? mode} ${blob}`)
    }
    return [...versions].map(([path, version]) => ({ path, from: version, to: version }))
  }

  /** Those of `paths` that are files of a checkpoint. */
  async heldAmong(checkpoint: Checkpoint, paths: string[]): Promise<string[]> {
    return (await this.unchanged(checkpoint, paths)).flatMap(({ path, from }) => (from ? path : []))
  }

  /** For a folder into which a checkpoint is about to be checked out. Returns where its index is to go. */
  beginAt(root: string, { tree, modes, repositories }: Checkpoint): string {
    this.forget(root)
    const { folder, index, notes } = this.#filesOf(root)
    mkdirSync(folder, { recursive: true })
    replaceFile(notes, JSON.stringify({ modes, repositories }))
    this.#latest.set(root, { tree, recent: [] })
    return index
  }

  /** Has the next checkpoint look at the mode of every file, since all have just been written. */
  doubtModes(root: string): void {
    const latest = this.#latest.get(root)
    if (latest) latest.recent = 'all'
  }

  async between(before: Checkpoint, after: Checkpoint): Promise<Change[]> {
    const [was, is] = [new Map(before.modes), new Map(after.modes)]
    const version = (path: string, modes: Map<string, string>, mode = '', blob = ''): Version =>
      Number(mode) === 0 ? null : `${modes.get(path) ?? mode} ${blob}`
    const changes = new Map<string, Change>()
    const diff = ['diff-tree', '-r', '-z', '--no-renames', before.tree, after.tree]
    const rows = before.tree === after.tree ? [] : await this.#git.list(diff)
    for (let at = 0; at < rows.length; at += 2) {
      await giveWay()
      const [row = '', path = ''] = rows.slice(at, at + 2)
      const [fromMode, toMode, from, to] = row.slice(1).split(' ')
      changes.set(path, { path, from: version(path, was, fromMode, from), to: version(path, is, toMode, to) })
    }
    const chmodded = new Set(
      [...was.keys(), ...is.keys()].filter((path) => was.get(path) !== is.get(path) && !changes.has(path)),
    )
    for (const { path, to } of await this.unchanged({ ...after, modes: [] }, [...chmodded])) {
      const [mode, blob] = to?.split(' ') ?? []
      if (to) changes.set(path, { path, from: version(path, was, mode, blob), to: version(path, is, mode, blob) })
    }
    // A file that only one of the two has looked at would seem new or deleted, and an undo would act on that.
    const unseen = coveredBy([...before.leftOut, ...after.leftOut])
    const seen = await mapAtPace(changes.values(), (change) => (unseen(change.path) ? [] : [change]))
    return seen.flat().sort((a, b) => (a.path < b.path ? -1 : 1))
  }

  forget(root: string): void {
    this.#latest.delete(root)
    removeTree(this.#filesOf(root).folder)
  }

  /** Frees all but these blobs and trees, and the latest state of `roots`. Nothing else may use the store meanwhile. */
  async keepOnly(blobs: Set<string>, trees: string[], roots: string[]): Promise<void> {
    const git = this.#git
    for (const root of this.#latest.keys()) if (!roots.includes(root)) this.#latest.delete(root)
    if (blobs.size + trees.length + roots.length === 0) return remove(git.folder)
    await git.open()
    const used = roots.map((root) => this.#filesOf(root))
    for (const name of readdirSync(join(git.folder, 'folders'))) {
      const folder = join(git.folder, 'folders', name)
      if (!used.some((files) => files.folder === folder)) await remove(folder)
    }
    const kept = new Set(trees)
    for (const { index } of used.filter((files) => existsSync(files.index))) {
      rmSync(`${index}.lock`, { force: true })
      kept.add(await git.line(['write-tree'], { index }))
    }
    const input = [
      ...(await mapAtPace(blobs, (blob) => `100644 blob ${blob}\t${blob}`)),
      ...[...kept].map((tree) => `040000 tree ${tree}\t${tree}`),
    ]
    replaceFile(join(git.folder, 'refs', 'kept'), `${await git.line(['mktree', '-z'], { input })}\n`)
    await git.run(['repack', '-a', '-d', '-q', '-n', '--no-write-bitmap-index'])
    await git.run(['prune', '--expire=now'])
    await remove(join(git.folder, 'scratch'))
  }

  #filesOf(root: string): { folder: string; index: string; notes: string } {
    const folder = join(this.#git.folder, 'folders', hash('sha256', root).slice(0, 32))
    return { folder, index: join(folder, 'index'), notes: join(folder, 'notes.json') }
  }

  /** `name` says which index to use. */
  async #take(root: string, name: string, skipped: string[]): Promise<Checkpoint> {
    const git = this.#git
    const { folder, index, notes: notesFile } = this.#filesOf(name)
    mkdirSync(folder, { recursive: true })
    // Left by a crash.
    rmSync(`${index}.lock`, { force: true })
    const written = existsSync(index) ? readFileSync(notesFile, 'utf8') : ''
    const known: Notes = written ? notesSchema.parse(JSON.parse(written)) : { modes: [], repositories: [] }
    const latest = this.#latest.get(name)
    const began = Date.now()
    const call = { tree: root, index }
    const listing = await listChanges(git, root, written ? index : undefined, latest)
    const surveyWith = async (more: string[]): Promise<Survey> => {
      const [project, others] = await Promise.all([projectOf(git, root), listing.others])
      const place = { ...known, root, project, limit: this.#limit, skips: coveredBy(skipped) }
      return survey(git, place, [...new Set(others.concat(more))])
    }
    const [surveyed, stale] = await Promise.all([surveyWith([]), listing.stale])
    const fresh: string[] = []
    const changed = new Map<string, Stats>()
    const gone = new Set<string>()
    for (let at = 0; at < stale.length; at += 2) {
      await giveWay()
      const path = stale[at + 1] as string
      const stats = statOf(root, path)
      if (stale[at] !== 'D' && isFileOrLink(stats) && isReadable(root, path, stats)) changed.set(path, stats)
      else gone.add(path)
      // A folder now has the file's name, or the file cannot be read. Git lists neither as new.
      if (gone.has(path) && stats && !isBehindLink(root, path)) fresh.push(path)
    }
    const { files, repositories, leftOut, emptyFolders } = fresh.length > 0 ? await surveyWith(fresh) : surveyed
    // Where the disk ignores case, git still finds a renamed file by its old name, and the new one would seem added.
    const added = new Set(written ? await mapAtPace(files.keys(), folded) : [])
    for (const path of added.size > 0 ? await git.list(['ls-files', '-z'], call) : []) {
      await giveWay()
      if (!added.has(folded(path)) || isSpelled(root, path)) continue
      changed.delete(path)
      gone.add(path)
    }
    for (const [path, stats] of files) changed.set(path, stats)
    this.onRead?.(name, changed.keys())
    let bytes = [...changed.values()].reduce((sum, { size }) => sum + size, 0)
    const mayLeaveOut = skipped.includes('') ? [...changed].sort(([, a], [, b]) => b.size - a.size) : []
    for (const [path, { size }] of mayLeaveOut) {
      if (bytes <= this.#limit.bytes) break
      bytes -= size
      changed.delete(path)
      leftOut.push(path)
    }
    requireWithin(this.#limit, root, { files: files.size, bytes })
    // Git lists a folder as new only once the index has none of its files.
    for (const path of new Set((await mapAtPace(gone, parentsOf)).flat())) {
      await giveWay()
      if (!isBehindLink(root, `${path}/`) && attempt(() => childrenOf(root, path))?.length === 0)
        emptyFolders.push(path)
    }

    const modes = new Map(known.modes)
    const recent: string[] = []
    for (const path of gone) modes.delete(path)
    const doubtful = latest?.recent === 'all' ? await git.list(['ls-files', '-z'], call) : (latest?.recent ?? [])
    for (const path of new Set([...changed.keys(), ...doubtful.filter((one) => !gone.has(one))])) {
      await giveWay()
      const stats = changed.get(path) ?? statOf(root, path)
      if (!isFileOrLink(stats)) continue
      const mode = modeOnDisk(stats)
      if (mode === gitMode(mode)) modes.delete(path)
      else modes.set(path, mode)
      if (stats.ctimeMs > began - RECENT_MS) recent.push(path)
    }
    const notes: Notes = { modes: [...modes], repositories }
    // The notes are written before the index, so that after a crash between the two the same files are read again.
    if (JSON.stringify(notes) !== written) replaceFile(notesFile, JSON.stringify(notes))
    this.#latest.delete(name)
    if (gone.size > 0) await git.run(['update-index', '-z', '--force-remove', '--stdin'], { ...call, input: [...gone] })
    if (changed.size > 0) {
      const bulk = changed.size > BULK_FILES && git.version >= PACKS_IN_BULK ? ['-c', 'core.bigFileThreshold=1'] : []
      const args = [...bulk, 'update-index', '-z', '--add', '--remove', '--replace', '--stdin']
      await git.run(args, { ...call, input: [...changed.keys()].sort() })
    }
    const tree = latest && gone.size + changed.size === 0 ? latest.tree : await git.line(['write-tree'], call)
    const update = { added: files.keys(), isAnyChanged: stale.length > 0, isAnyGone: gone.size > 0 }
    const taken = { ...notes, tree, leftOut, emptyFolders }
    this.#latest.set(name, { tree, recent, taken, ...(await listing.knownAfter(update)) })
    return taken
  }
}
