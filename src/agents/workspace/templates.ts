// A template is one checkout of a large project. It never changes. The project's copies lie over it as layers, so each
// needs only the files that the project has otherwise by now.
import { randomUUID } from 'node:crypto'
import { existsSync, rmSync } from 'node:fs'
import { mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import type { Clock } from '../../base/clock.ts'
import { PROTECTED_FOLDERS } from '../../config/agents.ts'
import { templatesFolder, unusedTemplates } from '../../contract/copy-view.ts'
import { canUseTemplates } from '../confinement/system.ts'
import type { Change } from './changes.ts'
import { acceptTimes, checkOut, type Stores, touchedIn } from './checkout.ts'
import { type Checkpoint, RECENT_MS } from './checkpoints.ts'
import { giveWay, mapAtPace } from './pace.ts'
import { isVacant, onDisk, statOf } from './paths.ts'
import { remove } from './space.ts'
import { asUserHas, date, isSameTime } from './times.ts'

/** A smaller project is checked out in about the time that a layer takes. */
const LEAST_FILES = 5000
/** A template is replaced once the project differs from it in this share of its files, and in at least this many. */
const OUTDATED = { share: 0.1, files: 500 }
/** How long a template waits for another copy. */
const IDLE_MS = 24 * 3_600_000

/**
 * The barriers find protected folders on the disk, and DSH may read its instructions there. So each copy has these
 * paths in its own folder, and a template lacks them. The same goes for links, which the barriers follow on the disk.
 */
const NEVER_SHARED = new RegExp(
  `^(.*?/)??(${PROTECTED_FOLDERS.map((name) => `\\${name}`).join('|')}|(AGENTS|CLAUDE)[^/]*\\.md)(?=/|$)`,
  'is',
)

interface Template extends Checkpoint {
  folder: string
  files: number
  /** The files of its checkpoint that it lacks. */
  unshared: string[]
  /** The files whose time in the project may no longer be the one that it has. */
  doubtful: Set<string>
  usedAt: number
}

/** A template, and how a checkpoint differs from it. */
export interface Match {
  template: Template
  changes: Change[]
  /** The files that a copy needs in its own folder. */
  own: Set<string>
  /** The files and folders that it must not show. */
  gone: Set<string>
}

interface Need {
  root: string
  /** The files that the checkpoint has otherwise than `root`, and when it was begun. */
  altered: Set<string>
  at: number
  /** The paths at which the copy gets something that is in no checkpoint. */
  vacant: string[]
}

interface Surroundings extends Stores {
  clock: Clock
  copies: string
}

export class Templates {
  readonly #stores: Surroundings
  readonly #leastFiles: number
  /**
   * By project. A template is not synced to the disk, so after a restart none is given to a new copy: the power may
   * have failed.
   */
  readonly #current = new Map<string, Template>()

  constructor(stores: Surroundings, leastFiles = LEAST_FILES) {
    this.#stores = stores
    this.#leastFiles = leastFiles
    stores.checkpoints.onRead = (root, paths) => {
      const doubtful = this.#current.get(root)?.doubtful
      if (doubtful) for (const path of paths) doubtful.add(path)
    }
  }

  /** Those that a new copy may get. */
  get folders(): string[] {
    return [...this.#current.values()].map(({ folder }) => folder)
  }

  /**
   * Gives up the project's template if something has changed it, as a clean-up of the home folder may. That change would
   * count as the work of each later agent.
   */
  async inspect(root: string): Promise<void> {
    const template = this.#current.get(root)
    if (!template) return
    const { folder } = template
    const lacking = new Set(template.unshared)
    const exists = existsSync(folder) && this.#stores.checkpoints.knows(folder)
    const touched = exists ? await touchedIn(this.#stores, folder).catch(() => undefined) : undefined
    if (!touched?.every((path) => lacking.has(path))) this.#current.delete(root)
  }

  /** For a copy of `from`. Undefined if that is to have all its files. Call it after `inspect`, in the folder's turn. */
  async match(from: Checkpoint, need: Need): Promise<Match | undefined> {
    const known = this.#current.get(need.root)
    const reused = known && (await this.#compare(known, from, need))
    if (reused) return reused
    this.#current.delete(need.root)
    const made = await this.#make(from, need)
    if (!made) return undefined
    this.#current.set(need.root, made)
    return this.#compare(made, from, need)
  }

  /** Those that no copy lies over, and that have been replaced or have waited long enough. */
  spent(): string[] {
    const { copies, clock } = this.#stores
    const waiting = [...this.#current.values()].filter(({ usedAt }) => clock.now() - usedAt < IDLE_MS)
    return unusedTemplates(copies).filter((folder) => !waiting.some((one) => one.folder === folder))
  }

  /** Call it in the turn of all folders. */
  async remove(folders: string[]): Promise<void> {
    for (const [root, { folder }] of this.#current) if (folders.includes(folder)) this.#current.delete(root)
    for (const folder of folders) {
      this.#stores.checkpoints.forget(folder)
      await remove(folder)
    }
  }

  /** Undefined for a small project, and where the system has no layers. */
  async #make(from: Checkpoint, need: Need): Promise<Template | undefined> {
    const { git, clock, copies } = this.#stores
    const rows = await git.list(['ls-tree', '-r', '-z', from.tree])
    if (rows.length < this.#leastFiles || !canUseTemplates(copies)) return undefined
    const folder = join(templatesFolder(copies), randomUUID())
    // What it leaves out would hide differences, and an empty folder is no file that a difference could name.
    const checkpoint = { ...from, leftOut: [], emptyFolders: [] }
    await mkdir(folder, { recursive: true, mode: 0o700 })
    await checkOut(this.#stores, checkpoint, folder)
    const [shared, unshared]: [string[], string[]] = [[], []]
    for (const row of rows) {
      await giveWay()
      const path = row.slice(row.indexOf('\t') + 1)
      const [outermost] = NEVER_SHARED.exec(path) ?? (row.startsWith('120000 ') ? [path] : [])
      if (outermost) rmSync(onDisk(folder, outermost), { recursive: true, force: true })
      const list = outermost ? unshared : shared
      list.push(path)
    }
    const users = asUserHas(need)
    const doubtful = new Set<string>()
    await date(folder, shared, (path) => {
      const stats = users(path)
      // A later checkpoint would miss a new time within the same second.
      if (!stats || stats.ctimeMs > need.at - RECENT_MS) doubtful.add(path)
      return stats
    })
    await acceptTimes(this.#stores, folder)
    return { ...checkpoint, folder, files: rows.length, unshared, doubtful, usedAt: clock.now() }
  }

  /** Undefined if the template is in the way of something, or too far from `from`. */
  async #compare(template: Template, from: Checkpoint, need: Need): Promise<Match | undefined> {
    const { git, checkpoints, clock } = this.#stores
    const { folder } = template
    if (!need.vacant.every((path) => isVacant(folder, path))) return undefined
    const changes = await checkpoints.between(template, { ...from, leftOut: [] })
    // With `-t` git names the folders too.
    const deletions = ['diff-tree', '-r', '-t', '-z', '--name-only', '--no-renames', '--diff-filter=D']
    const hasDeletions = changes.some(({ to }) => !to)
    const gone = new Set(hasDeletions ? await git.list([...deletions, template.tree, from.tree]) : [])
    const users = asUserHas(need)
    const redated = await mapAtPace([...template.doubtful, ...need.altered], (path) => {
      const stats = gone.has(path) ? undefined : statOf(folder, path)
      return stats?.isFile() && !isSameTime(stats, users(path)) ? [path] : []
    })
    const differing = new Set([...changes.flatMap(({ path, to }) => (to ? path : [])), ...redated.flat()])
    if (differing.size + gone.size > Math.max(OUTDATED.files, template.files * OUTDATED.share)) return undefined
    template.usedAt = clock.now()
    const own = new Set([...differing, ...template.unshared.filter((path) => !gone.has(path))])
    return { template, changes, own, gone }
  }
}
