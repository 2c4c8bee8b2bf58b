// A command does not say which files it writes. So the folder is looked at after each one, and a change that was there
// before a command began, or came after it had ended, is known not to be that command's.
import { randomUUID } from 'node:crypto'
import type { Change } from './changes.ts'
import type { Stores } from './checkout.ts'
import type { Checkpoint } from './checkpoints.ts'
import { giveWay, mapAtPace } from './pace.ts'
import { parentsOf, statOf } from './paths.ts'
import { type Position, positionOf } from './position.ts'
import { committedSince, movedByGit } from './repository.ts'
import type { Witness } from './witness.ts'

/** A file's change between two looks. `command`: one of the run's was at work, and so may have made it. */
export type Step = Change & { by: 'command' | 'git' | 'others' }

interface Look extends Position {
  checkpoint: Checkpoint
  /** When it began. */
  at: number
}

/** What happened between the start of one look and the end of the next. */
interface Span {
  since: number
  until: number
  /** Each with the time of its file, if that says when it changed. */
  changes: (Change & { time?: number })[]
  /** The files that a commit, a checkout or a stash touched, and those of them that are in new commits. */
  moved: Set<string>
  committed: Set<string>
}

/** The steps by which the user's folder changed during one run. Call its methods in the folder's turn. */
export class Timeline {
  /** This and `movedByGit` are filled at its end. */
  readonly steps = new Map<string, Step[]>()
  /** Every file that a commit, a checkout or a stash touched, even if no look saw it change. */
  readonly movedByGit = new Set<string>()
  /** The trees that hold its steps' versions. */
  readonly trees: string[] = []
  /** Unset after a restart. Then any change may be a command's. */
  readonly witness: Witness | undefined
  /** The name of its own index, so that what a look finds half built does not get into the folder's checkpoints. */
  readonly index: string
  readonly #stores: Stores
  readonly #root: string
  readonly #first: Checkpoint
  readonly #spans: Span[] = []
  #last: Look

  constructor(stores: Stores, run: { id: string; root: string; witness?: Witness }, first: Look) {
    this.witness = run.witness
    this.index = `${run.root}\0${run.id}`
    this.#stores = stores
    this.#root = run.root
    this.#first = first.checkpoint
    this.#last = first
  }

  async look(): Promise<void> {
    const at = Date.now()
    await this.#reach(await this.#stores.checkpoints.takeAside(this.#root, this.#first, this.index), at)
  }

  /** A concluded timeline as if the run ended now, with the checkpoint of that moment. This one is left as it is. */
  async soFar(): Promise<{ timeline: Timeline; now: Checkpoint }> {
    const timeline = new Timeline(
      this.#stores,
      { id: randomUUID(), root: this.#root, witness: this.witness },
      this.#last,
    )
    timeline.#spans.push(...this.#spans)
    await timeline.look().finally(() => this.#stores.checkpoints.forget(timeline.index))
    await timeline.#conclude()
    return { timeline, now: timeline.#last.checkpoint }
  }

  /** Notes the changes up to the run's last checkpoint, which was begun at `at`. Returns all since its first. */
  async finish(checkpoint: Checkpoint, at: number): Promise<{ all: Change[]; position: Position }> {
    const hasLooked = this.#last.checkpoint !== this.#first
    const [sinceLook, all] = await Promise.all([
      this.#reach(checkpoint, at),
      hasLooked && this.#stores.checkpoints.between(this.#first, checkpoint),
    ])
    await this.#conclude()
    return { all: all || sinceLook, position: this.#last }
  }

  /** Notes the changes from the last look up to a checkpoint that was begun at `at`, and returns them. */
  async #reach(checkpoint: Checkpoint, at: number): Promise<Change[]> {
    const { git, checkpoints } = this.#stores
    const [root, last] = [this.#root, this.#last]
    const [position, found] = await Promise.all([
      positionOf(git, root),
      checkpoints.between(last.checkpoint, checkpoint),
    ])
    const { head } = position
    const until = Date.now()
    const changes = await mapAtPace(found, (change) => ({ ...change, time: this.#timeOf(change) }))
    const moved = await movedByGit(git, root, last.head, head)
    const old = last.tips.concat(last.head.commit ?? [])
    const committed =
      moved.size > 0 && head.commit ? await committedSince(git, root, old, head.commit) : new Set<string>()
    this.#spans.push({ since: last.at, until, changes, moved, committed })
    this.trees.push(checkpoint.tree)
    this.#last = { ...position, checkpoint, at }
    return found
  }

  /** Says whose each step is. That waits for the run's end, since we may hear of a command after a look has seen its work. */
  async #conclude(): Promise<void> {
    for (const span of this.#spans.splice(0)) {
      // What an agent has changed and then committed is still its work.
      const mayCommit = this.witness?.mayHaveCommitted(span.since, span.until)
      const isByGit = (path: string): boolean => span.moved.has(path) && !(mayCommit && span.committed.has(path))
      for (const path of span.moved) if (isByGit(path)) this.movedByGit.add(path)
      for (const { time, ...change } of span.changes) {
        await giveWay()
        const by = isByGit(change.path) ? 'git' : this.#mayBeByCommand(span, time) ? 'command' : 'others'
        this.steps.set(change.path, [...(this.steps.get(change.path) ?? []), { ...change, by }])
      }
    }
  }

  #timeOf({ path, to }: Change): number | undefined {
    // A file was deleted no later than its folder last changed.
    const dated = to ? path : (parentsOf(path).findLast((parent) => statOf(this.#root, parent)) ?? '')
    const time = statOf(this.#root, dated)?.ctimeMs
    // A file keeps its time when its folder is moved, and some disks keep only whole seconds.
    return time === undefined || time <= this.#last.at || time % 1000 === 0 ? undefined : time
  }

  /** A file's time clears only the commands that began after it. A later write hides what an earlier command did. */
  #mayBeByCommand({ since, until }: Span, time = until): boolean {
    return this.witness?.ranCommand(since, Math.min(time, until)) ?? true
  }
}
