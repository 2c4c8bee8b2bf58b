import { basename, dirname, join, sep } from 'node:path'
import type { Logger } from 'pino'
import type { Clock } from '../../base/clock.ts'
import { isWithin } from '../../base/paths.ts'
import { copiesFolder, type SpaceUsed } from '../../contract/agents.ts'
import type { Journal } from '../../journal/journal.ts'
import type { Change } from './changes.ts'
import { Checkpoints } from './checkpoints.ts'
import { GitStore } from './git.ts'
import { type InView, viewsOf } from './merged-view.ts'
import { giveWay } from './pace.ts'
import { asBytes, coveredBy, statOf } from './paths.ts'
import type { PlanOptions } from './plan.ts'
import { Records, type WorkRecord } from './records.ts'
import { bytesIn } from './space.ts'
import type { Size } from './survey.ts'
import { Templates } from './templates.ts'
import type { Timeline } from './timeline.ts'

export const overlap = (a: string, b: string): boolean => isWithin(a, b) || isWithin(b, a)

/** The same changes as seen from another folder, without those that lie outside it. */
export function seenFrom(other: string, root: string, changes: Change[]): Change[] {
  const [theirs, ours] = [other, root].map((path) => asBytes(join(path, sep).replaceAll(sep, '/'))) as [string, string]
  return changes
    .filter(({ path }) => (ours + path).startsWith(theirs))
    .map((change) => ({ ...change, path: (ours + change.path).slice(theirs.length) }))
}

export interface FoldersOptions {
  home: string
  journal: Journal
  clock: Clock
  log: Pick<Logger, 'warn' | 'error'>
  limit?: Size
  /** The copies of a project with this many files share a template. */
  templateFiles?: number
}

/** The stores, and the turns in which the user's folders are read and written. */
export class Folders {
  readonly git: GitStore
  readonly checkpoints: Checkpoints
  readonly records: Records
  readonly templates: Templates
  readonly inView: InView
  readonly clock: Clock
  readonly log: FoldersOptions['log']
  /** The agents that are at work. One whose record is `open` and that is not among them has a run to be ended. */
  readonly running = new Set<string>()
  /** Those of them that work in the user's own folder. */
  readonly inPlace = new Map<string, { root: string; timeline: Timeline }>()
  readonly copies: string
  readonly #turns = new Set<{ root?: string; done: Promise<unknown> }>()
  #space: Promise<SpaceUsed> | undefined

  constructor({ home, journal, clock, log, limit, templateFiles }: FoldersOptions) {
    this.clock = clock
    this.log = log
    this.git = new GitStore(join(home, 'agents', 'checkpoints'), clock)
    this.copies = copiesFolder(home)
    this.inView = viewsOf((folder) => this.records.get(basename(dirname(folder)))?.copy === folder)
    this.checkpoints = new Checkpoints(this.git, this.inView, limit)
    this.records = new Records(journal)
    this.templates = new Templates(this, templateFiles)
  }

  /** Runs `work` once all earlier work on an overlapping folder has ended. With no `root`, that is all of it. */
  inTurn<Value>(root: string | undefined, work: () => Promise<Value>): Promise<Value> {
    const earlier = [...this.#turns].filter((turn) => !root || !turn.root || overlap(root, turn.root))
    const done = Promise.allSettled(earlier.map((turn) => turn.done))
      .then(giveWay)
      .then(work)
    const turn = { root, done }
    this.#turns.add(turn)
    return done.finally(() => {
      this.#turns.delete(turn)
      this.#space = undefined
    })
  }

  /** The turn for work on an agent's records and folder. Once that may be another folder, it waits for all. */
  inTurnOf<Value>({ root, hasMoved }: WorkRecord, work: () => Promise<Value>, into?: string): Promise<Value> {
    return this.inTurn(hasMoved || into !== undefined ? undefined : root, work)
  }

  /** For an agent that is no longer at work. */
  leave(id: string): void {
    const index = this.inPlace.get(id)?.timeline.index
    this.running.delete(id)
    this.inPlace.delete(id)
    if (index) this.checkpoints.forget(index)
  }

  /** Measured anew after any checkpoint, merge or undo. What a running agent adds to its copy counts from its end. */
  spaceUsed(): Promise<SpaceUsed> {
    const measure = async (): Promise<SpaceUsed> => ({
      checkpoints: await bytesIn(this.git.folder),
      copies: await bytesIn(this.copies),
    })
    this.#space ??= measure()
    return this.#space
  }

  /** For a plan, so that it can follow the files that the folder has renamed since it was `tree`, or in the changes `before` that. */
  gainedSince(root: string, tree: string | undefined, before: Change[] = []): PlanOptions['gained'] {
    if (!tree) return undefined
    const then = { tree, modes: [], repositories: [], leftOut: [], emptyFolders: [] }
    return async () => {
      // Without a checkpoint a renamed file counts as deleted, which is a conflict and so loses nothing.
      const now = await this.checkpoints.take(root).catch(() => then)
      const earlier = before.filter(({ path, from }) => !from && statOf(root, path))
      const gained = earlier.concat(await this.checkpoints.between(then, now)).filter(({ from }) => !from)
      return [...new Map(gained.map((change) => [change.path, change])).values()]
    }
  }

  /** So that the runs at work in that folder do not take our steps for their own. */
  tellNeighbours(folder: string, steps: Change[]): void {
    for (const [id, { root }] of this.inPlace) {
      const other = overlap(root, folder) ? this.records.get(id) : undefined
      if (!other?.open) continue
      const unseen = coveredBy(other.open.before.leftOut)
      const landed = seenFrom(root, folder, steps).filter(({ path }) => !unseen(path))
      other.open.landed = other.open.landed.concat(landed)
      this.records.save(other)
    }
  }
}
