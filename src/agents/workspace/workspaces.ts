import { basename, join } from 'node:path'
import { attempt } from '../../base/attempt.ts'
import { FusionError } from '../../base/errors.ts'
import { realPath } from '../../base/paths.ts'
import type { WorkspaceMode } from '../../contract/agents.ts'
import type { WorkReport } from '../../contract/agents-run.ts'
import { viewFor } from '../confinement/system.ts'
import type { Assignment } from '../execution.ts'
import type { Agent } from '../store.ts'
import { removeSpentCopy } from './copy.ts'
import { catchUp, endRun } from './ending.ts'
import { Folders, type FoldersOptions, overlap } from './folders.ts'
import { beginInPlace } from './in-place.ts'
import { beginInCopy } from './isolated.ts'
import { fillIn, isLayered } from './layered.ts'
import { type Ahead, MergeQueue } from './merge-queue.ts'
import { giveWay } from './pace.ts'
import { productsOf } from './products.ts'
import { cwdInCopy, hasCopy, type WorkRecord } from './records.ts'
import { reportOf } from './report.ts'
import { projectOf } from './repository.ts'
import { Retention, type RetentionLimits } from './retention.ts'
import { hasUnapplied } from './standing.ts'
import type { Witness } from './witness.ts'

type Worker = Pick<Agent, 'id' | 'cwd' | 'permission' | 'webUrl'>

/** Where a run is to work, from before its first checkpoint until after its second. */
export interface Reservation {
  agent: Worker
  run: number
  writes: boolean
  inCopy: boolean
  /** Set when others must leave the folder first. */
  waitsFor?: Ahead
  release(): void
}

export type Placement = Pick<Assignment, 'copy'> & { cwd: string }

/** A run that will change the user's folder, by working there or by a merge at its end. */
interface Writer {
  agent: Worker
  inCopy: boolean
  done: Promise<void>
}

function asAhead(writers: Writer[]): Ahead {
  return writers[0] && { agentId: writers[0].agent.id, done: Promise.all(writers.map(({ done }) => done)) }
}

function newRecord({ id, cwd }: Pick<Agent, 'id' | 'cwd'>, mode: WorkspaceMode): WorkRecord {
  return { id, cwd, root: cwd, mode, held: [], unmerged: [] }
}

/** What a run calls around its host: `reserve`, `before`, and then `after`, or `cancel` if it never got there. */
export class Workspaces {
  readonly folders: Folders
  readonly retention: Retention
  readonly mergeQueue = new MergeQueue()
  readonly #writers = new Set<Writer>()

  constructor(options: FoldersOptions & { retention?: RetentionLimits }) {
    this.folders = new Folders({ ...options, home: realPath(options.home) })
    this.retention = new Retention(this.folders, options.retention)
  }

  /** Throws if no checkpoint can be taken of `cwd`. */
  async check(cwd: string): Promise<void> {
    const { git, checkpoints } = this.folders
    await this.folders.inTurn(cwd, async () => {
      await (checkpoints.knows(cwd) ? git.open() : checkpoints.take(cwd))
    })
  }

  /** Before an agent's first run. */
  choose(agent: Pick<Agent, 'id' | 'cwd'>, mode: WorkspaceMode): void {
    if (mode !== 'auto') this.folders.records.save(newRecord(agent, mode))
  }

  /** DSH ties a conversation to the folder in which it began. */
  canUseCopy(agent: Worker & Pick<Agent, 'sessionId'>): boolean {
    const record = this.#recordOf(agent)
    return hasCopy(record) || (record.mode !== 'shared' && !agent.sessionId)
  }

  /** Decides between the user's folder and a copy. */
  reserve(agent: Worker, run: number, { needsCopy = false } = {}): Reservation {
    const record = this.#recordOf(agent)
    const writes = agent.permission !== 'read-only'
    const avoidsRivals = writes && record.mode === 'auto'
    const rivals = avoidsRivals ? [...this.#writers].filter((other) => overlap(other.agent.cwd, agent.cwd)) : []
    // Where the sandbox cannot hide the user's folder, tests in a copy might read it, so agents take turns.
    const avoidsByCopy = rivals.length > 0 && viewFor(agent.permission, agent.cwd) !== 'exposed'
    // DSH ties a conversation to one folder, so only a first run can move to a copy. A later one takes its turn.
    const inCopy = needsCopy || hasCopy(record) || record.mode === 'isolated' || (run === 1 && avoidsByCopy)
    const ahead = inCopy ? [] : rivals.filter((other) => !other.inCopy)
    const released = Promise.withResolvers<void>()
    const writer: Writer = { agent, inCopy, done: released.promise }
    if (writes && record.mode !== 'isolated') this.#writers.add(writer)
    return {
      agent,
      run,
      writes,
      inCopy,
      waitsFor: asAhead(ahead),
      release: () => {
        this.#writers.delete(writer)
        released.resolve()
      },
    }
  }

  /** The runs that work in the user's folder itself. Not a conversation in DSH Web, which may wait for any time. */
  writersIn(folder: string): Ahead {
    const isThere = ({ agent, inCopy }: Writer): boolean => !inCopy && !agent.webUrl && overlap(agent.cwd, folder)
    return asAhead([...this.#writers].filter(isThere))
  }

  /** Takes the first checkpoint, and makes the copy if there is to be one. A reader in the user's folder needs neither. */
  async before({ agent, run, writes, inCopy }: Reservation, witness?: Witness): Promise<Placement> {
    const { folders } = this
    if (!writes && !inCopy) return { cwd: agent.cwd }
    const known = this.#recordOf(agent)
    if (inCopy && !known.copy) {
      known.root = await this.#rootToCopy(agent.cwd)
      known.copy = join(folders.copies, agent.id, basename(known.root))
      folders.records.save(known)
    }
    return folders.inTurnOf(known, async () => {
      const record = this.#recordOf(agent)
      await catchUp(folders, record, { isNeeded: true })
      folders.running.add(agent.id)
      if (!hasCopy(record)) {
        await beginInPlace(folders, record, run, witness)
        return { cwd: agent.cwd }
      }
      return { cwd: cwdInCopy(record), copy: await beginInCopy(folders, record, run, agent.permission) }
    })
  }

  /** Takes the second checkpoint, and merges a copy if it may. */
  after(agentId: string, run: number, { mayMerge }: { mayMerge: boolean }): Promise<void> {
    return this.#closeRun(agentId, run, (record) => endRun(this.folders, record, { mayMerge }))
  }

  /** For a run that never reached its host, so that nothing that has changed in the folder is its work. */
  cancel(agentId: string, run: number): Promise<void> {
    const { folders } = this
    return this.#closeRun(agentId, run, async (record) => {
      if (hasCopy(record)) await endRun(folders, record, { mayMerge: false })
      else folders.records.save({ ...record, open: undefined })
    })
  }

  /** Undefined for a run that took no checkpoint, or whose record is damaged. */
  report(agentId: string, run: number): WorkReport | undefined {
    const { records } = this.folders
    const [record, work] = attempt(() => [records.get(agentId), records.run(agentId, run)] as const) ?? []
    return record && work && reportOf(record, work)
  }

  /**
   * Settles what a crash left half done, each in its folder's turn, so that the daemon need not wait for it.
   * `isOpen` tells the runs that will still call `after` or `cancel`.
   */
  recover(isOpen: (agentId: string, run: number) => boolean): void {
    const { folders } = this
    // Landings go first, so that no checkpoint shows one half written.
    const isLanding = ({ landing, writing }: WorkRecord): number => Number(Boolean(landing ?? writing))
    for (const known of this.#all().sort((a, b) => isLanding(b) - isLanding(a))) {
      const { id, open, landing, writing } = known
      if (open && isOpen(id, open.run)) folders.running.add(id)
      const isUnfinished = !folders.running.has(id) && (open || isLayered(known))
      if (!landing && !writing && !isUnfinished) continue
      const settle = async (): Promise<void> => {
        await catchUp(folders, folders.records.get(id) ?? known)
        if (isUnfinished) await fillIn(folders, known)
      }
      folders
        .inTurnOf(known, settle)
        .catch((err) => folders.log.error({ err, agentId: id }, 'an undo or merge that broke off could not be settled'))
    }
  }

  /** Resolves once no checkpoint, merge or undo is under way. */
  async settled(): Promise<void> {
    await this.retention.settled()
    await this.folders.inTurn(undefined, async () => {})
  }

  /** The agents with work that is in no folder of the user's. */
  holders(): string[] {
    const { records } = this.folders
    const holds = (id: string): boolean =>
      hasUnapplied(records, id) || productsOf(records.get(id) as WorkRecord).length > 0
    return records.ids().filter((id) => attempt(() => holds(id)))
  }

  /** Frees the copy of an agent that takes no more tasks, unless it has work to apply, or products. */
  async release(agentId: string): Promise<void> {
    const { records, checkpoints } = this.folders
    const known = attempt(() => records.get(agentId))
    if (!known) return
    await this.folders.inTurnOf(known, async () => {
      const record = records.get(agentId)
      if (!record) return
      records.save(Object.assign(record, { isClosed: true }))
      await removeSpentCopy(checkpoints, record)
    })
    this.retention.sweepSoon()
  }

  /** Frees the checkpoints and copies of the agents that are gone. */
  collect(exists: (agentId: string) => boolean): Promise<void> {
    return this.retention.collect((id) => exists(id) || this.folders.running.has(id))
  }

  #recordOf(agent: Worker): WorkRecord {
    return this.folders.records.get(agent.id) ?? newRecord(agent, agent.webUrl ? 'shared' : 'auto')
  }

  /** All that are not damaged. */
  #all(): WorkRecord[] {
    const { records } = this.folders
    return records.ids().flatMap((id) => attempt(() => records.get(id)) ?? [])
  }

  /** The whole checkout, so that git and dependencies higher up work, unless that is too large. */
  async #rootToCopy(cwd: string): Promise<string> {
    const project = await this.folders.inTurn(cwd, () => projectOf(this.folders.git, cwd))
    return this.check(project).then(
      () => project,
      (error) => (error instanceof FusionError && error.code === 'too_large' ? cwd : Promise.reject(error)),
    )
  }

  /**
   * Calls `end` if that run has its first checkpoint, and fills in a copy that outlasts it. Never rejects: a run keeps
   * its result even if its files cannot be read.
   */
  async #closeRun(agentId: string, run: number, end: (record: WorkRecord) => Promise<void>): Promise<void> {
    const { folders } = this
    const { records, running } = folders
    const known = attempt(() => records.get(agentId))
    if (!known || (known.open?.run !== run && !isLayered(known))) return void running.delete(agentId)
    const close = async (): Promise<void> => {
      // A neighbour's merge may have changed it while we waited for our turn.
      const record = records.get(agentId) as WorkRecord
      try {
        if (record.open?.run === run) await end(record)
        await fillIn(folders, record)
      } finally {
        folders.leave(agentId)
      }
    }
    await folders
      .inTurn(known.root, close)
      .catch((err) => folders.log.error({ err, agentId }, 'a checkpoint was not saved'))
    this.retention.sweepSoon()
    // The result comes next, and is a long step too if it lists many files.
    await giveWay()
  }
}
