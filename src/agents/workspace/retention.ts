// Frees checkpoints and copies: by age and size on its own, and for the agents that `gc` has removed.
import { join } from 'node:path'
import { attempt } from '../../base/attempt.ts'
import { Pacer } from '../../base/pacer.ts'
import { holdsWork } from '../../contract/agents.ts'
import { unusedTemplates } from '../../contract/copy-view.ts'
import { blobOf, type Change } from './changes.ts'
import { hasSpentCopy, removeSpentCopy } from './copy.ts'
import type { Folders } from './folders.ts'
import { giveWay } from './pace.ts'
import { stepsOf } from './plan.ts'
import type { RunWork, WorkRecord } from './records.ts'
import { bytesIn, remove } from './space.ts'
import { hasLeftOut, hasWorked, sumOf } from './standing.ts'

const HOUR_MS = 3_600_000
const DAY_MS = 24 * HOUR_MS
/** So that the sweeps after many runs are one. */
const SOON_MS = 60_000

export interface RetentionLimits {
  /** How long a run's checkpoints are kept after its end, or after its last undo or apply. */
  ms: number
  /** Past this size the oldest go sooner, though for an agent that is not closed only after `leastMs`. */
  bytes: number
  leastMs: number
}

const LIMITS: RetentionLimits = { ms: 14 * DAY_MS, bytes: 500 * 1024 ** 2, leastMs: DAY_MS }

interface Candidate {
  id: string
  run: number
  age: number
}

interface Due {
  /** The agents whose copies can go. */
  spent: WorkRecord[]
  /** Work from before 0.3.0 has no time, so its age counts from the first sweep. */
  undated: Candidate[]
  old: Candidate[]
  /** Those that may go for the sake of size, oldest first. */
  early: Candidate[]
  isTooLarge: boolean
}

const isUnapplied = (record: WorkRecord, work: RunWork): boolean =>
  hasLeftOut(record, work) || (holdsWork(record) && work.mergedBy === undefined)

/** Whether a run has anything in the store. */
const usesStore = ({ changes, files, others, tree }: RunWork): boolean =>
  changes.length + files.length + others.length > 0 || tree !== undefined

export class Retention {
  readonly #folders: Folders
  readonly #limits: RetentionLimits
  readonly #pacer: Pacer
  #isStarted = false
  #sweeping: Promise<void> | undefined
  /** The size of the store when it was last packed. */
  #packedBytes = 0

  constructor(folders: Folders, limits = LIMITS) {
    this.#folders = folders
    this.#limits = limits
    this.#pacer = new Pacer(folders.clock, () => {
      this.sweepSoon(HOUR_MS)
      this.#sweeping = this.sweep().catch((err) => folders.log.error({ err }, 'old checkpoints could not be freed'))
    })
  }

  start(): void {
    this.#isStarted = true
    this.sweepSoon()
  }

  stop(): void {
    this.#isStarted = false
    this.#pacer.cancel()
  }

  /** Resolves once no sweep is under way. */
  async settled(): Promise<void> {
    await this.#sweeping
  }

  sweepSoon(ms = SOON_MS): void {
    if (this.#isStarted) this.#pacer.within(ms)
  }

  /** Frees spent copies and templates, and checkpoints that are past the limits. Work that has not been applied is never freed. */
  async sweep(): Promise<void> {
    const { checkpoints, records, templates, clock } = this.#folders
    // Its turn holds up every folder, so it is taken only if there is something to do.
    const { spent, undated, old, isTooLarge } = await this.#survey()
    if (spent.length + undated.length + old.length + templates.spent().length === 0 && !isTooLarge) return
    await this.#folders.inTurn(undefined, async () => {
      const due = await this.#survey()
      for (const record of due.spent) await removeSpentCopy(checkpoints, record)
      await templates.remove(templates.spent())
      for (const { id, run } of due.undated) {
        await giveWay()
        records.saveRun(id, { ...(records.run(id, run) as RunWork), at: clock.now() })
      }
      if (due.isTooLarge || due.old.length > 0) await this.#expire(due.old)
      while (this.#packedBytes > this.#limits.bytes && due.early.length > 0) {
        await this.#expire(due.early.splice(0, Math.ceil(due.early.length / 2)))
      }
    })
  }

  /** Frees all that belongs to the agents that are gone. */
  collect(exists: (agentId: string) => boolean): Promise<void> {
    const { records, copies, templates } = this.#folders
    return this.#folders.inTurn(undefined, async () => {
      for (const id of records.ids().filter((one) => !exists(one))) {
        await remove(join(copies, id))
        records.remove(id)
      }
      await templates.remove(unusedTemplates(copies))
      await this.#pack()
    })
  }

  async #survey(): Promise<Due> {
    const { records, running, clock, git } = this.#folders
    const { ms, bytes, leastMs } = this.#limits
    const due: Due = { spent: [], undated: [], old: [], early: [], isTooLarge: false }
    for (const id of records.ids()) {
      await giveWay()
      const record = attempt(() => records.get(id))
      if (!record || running.has(id) || record.landing || record.writing) continue
      if (hasSpentCopy(record)) due.spent.push(record)
      for (const run of records.runNumbers(id)) {
        await giveWay()
        const work = attempt(() => records.run(id, run))
        if (!work || !usesStore(work) || isUnapplied(record, work)) continue
        const candidate = { id, run, age: clock.now() - (work.at ?? 0) }
        // What an undo took out may be the user's, and so has its full time.
        const mayGoEarly = (record.isClosed || candidate.age > leastMs) && !work.files.some((file) => file.out)
        if (work.at === undefined) due.undated.push(candidate)
        else if (candidate.age > ms) due.old.push(candidate)
        else if (mayGoEarly) due.early.push(candidate)
      }
    }
    due.early.sort((a, b) => b.age - a.age)
    // A store that cannot get below the limit is not packed again for each small run.
    const limit = due.early.length > 0 ? bytes : Math.max(bytes, this.#packedBytes * 1.1)
    return { ...due, isTooLarge: (await bytesIn(git.folder)) > limit }
  }

  async #expire(runs: Candidate[]): Promise<void> {
    const { records } = this.#folders
    for (const { id, run } of runs) {
      await giveWay()
      const [record, work] = [records.get(id) as WorkRecord, records.run(id, run) as RunWork]
      const expired = hasWorked(record, work) ? (sumOf(record, work) as RunWork['expired']) : undefined
      const { mergedBy, at, unseen, lost } = work
      records.saveRun(id, { run, mergedBy, at, unseen, lost, expired, changes: [], others: [], files: [] })
    }
    await this.#pack()
  }

  /** Frees all that no record names. This throws for a damaged record, whose files must not be freed. */
  async #pack(): Promise<void> {
    const { records, checkpoints, templates, inPlace, git } = this.#folders
    const blobs = new Set<string>()
    const trees: (string | undefined)[] = []
    const indexes = new Set(templates.folders)
    const keep = async (changes: (Change | undefined)[] = []): Promise<void> => {
      for (const change of changes) {
        await giveWay()
        for (const version of [change?.from, change?.to]) if (version) blobs.add(blobOf(version))
      }
    }
    for (const id of records.ids()) {
      const { root, copy, held, writing, landing, open, made, began } = records.get(id) as WorkRecord
      const planned = stepsOf(landing?.outcomes ?? [])
      for (const changes of [held, writing, planned, open?.landed, made?.conflicts, made?.apart]) await keep(changes)
      trees.push(open?.before.tree, made?.base.tree, made?.passed?.tree, began?.tree)
      if (open || made) indexes.add(root)
      if (copy && made) indexes.add(copy)
      for (const run of records.runNumbers(id)) {
        await giveWay()
        const work = records.run(id, run) as RunWork
        for (const changes of [work.changes, work.others]) await keep(changes)
        for (const side of ['in', 'out'] as const) await keep(work.files.map((file) => file[side]))
        trees.push(work.tree)
        if (usesStore(work)) indexes.add(root)
      }
    }
    for (const { timeline } of inPlace.values()) {
      trees.push(...timeline.trees)
      indexes.add(timeline.index)
    }
    await checkpoints.keepOnly(
      blobs,
      trees.filter((tree) => tree !== undefined),
      [...indexes],
    )
    this.#packedBytes = await bytesIn(git.folder)
  }
}
