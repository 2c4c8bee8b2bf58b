// What the journal knows of agents' work on files. The files' contents are in the git store.
import { join, relative } from 'node:path'
import { z } from 'zod'
import { WORKSPACE_MODES } from '../../contract/agents.ts'
import { copyViewSchema } from '../../contract/copy-view.ts'
import type { Journal } from '../../journal/journal.ts'
import { jsonColumn } from '../../journal/json-column.ts'
import { type Change, changeSchema, reversed } from './changes.ts'
import { checkpointSchema } from './checkpoints.ts'
import { giveWay } from './pace.ts'
import { packedSchema, packerFor, unpacked } from './packing.ts'
import { type FileWork, fileWorkSchema } from './places.ts'
import { outcomeSchema } from './plan.ts'
import { siteSchema } from './site.ts'
import { folderModesSchema } from './write.ts'

const changes = z.array(changeSchema)
const pairs = z.array(z.tuple([z.string(), z.string()]))

const workSchema = z.object({
  /** What the run changed where it worked, or may have. */
  changes,
  renamed: pairs.optional(),
  /** What others changed in the folder meanwhile. */
  others: changes,
  /** Where its work is. For a run in a copy this is empty until the merge, and then has that of earlier runs too. */
  files: z.array(fileWorkSchema),
  /** The folder and the branch that have its work. */
  site: siteSchema.optional(),
  /** The folder as the work knew it, to tell which files have been renamed since. */
  tree: z.string().optional(),
  /** The folders that were there before the work, for an undo, and with it, for an apply. */
  folders: z.object({ undo: folderModesSchema, apply: folderModesSchema }).optional(),
  /** The files in which its work collides with somebody else's. Unset if that is not known. */
  conflicts: z.array(z.string()).optional(),
  /** What it wrote and what it removed outside the checkpoints. These three lists name files from the agent's folder. */
  unseen: z.array(z.string()).optional(),
  lost: z.array(z.string()).optional(),
  /** While its second checkpoint is missing: what its file tools wrote. */
  unread: z.array(z.string()).optional(),
  /** What the lists cannot say. */
  note: z.string().optional(),
  noteTranslations: z.record(z.string(), z.string()).optional(),
  /** When it ended, or was last undone or applied. */
  at: z.number().optional(),
  /** Once its checkpoints have been freed, this takes the place of the lists of changes. */
  expired: z
    .object({
      place: z.enum(['folder', 'undone', 'partly_undone']),
      merged: z.boolean().optional(),
      files: z.record(z.string(), z.int()),
      unsure: z.int(),
    })
    .optional(),
})

/** Before 0.3.0 a run had the steps of its merge and those of its undo, in place of `files`. */
const earlierWorkSchema = workSchema.omit({ files: true }).extend({ merged: changes.optional(), undone: changes })

function upgraded(
  { merged, undone, ...work }: z.infer<typeof earlierWorkSchema>,
  inCopy: boolean,
): Omit<RunWork, 'run'> {
  const files = new Map<string, FileWork>()
  for (const change of merged ?? (inCopy ? [] : work.changes)) files.set(change.path, { path: change.path, in: change })
  for (const step of undone) {
    // A file that needed no step has an empty one.
    const out: Change | undefined = step.from === step.to ? files.get(step.path)?.in : reversed(step)
    if (out) files.set(step.path, { path: step.path, out, last: 'undo' })
  }
  return { ...work, files: [...files.values()] }
}

/** One run's work on files. */
export type RunWork = z.infer<typeof workSchema> & {
  run: number
  /** For a run in a copy: the run whose merge took its work into the folder. That is itself or a later one. */
  mergedBy?: number
}

const openSchema = z.object({
  run: z.int(),
  before: checkpointSchema,
  /** What merges and undos have done to the folder since its checkpoint. */
  landed: changes,
  shared: z.boolean(),
  /** For a run in the user's folder: what a checkpoint does not hold. */
  start: z
    .object({
      at: z.number(),
      site: siteSchema,
      head: z.object({ commit: z.string().optional(), stash: z.string().optional() }),
      folders: folderModesSchema,
      leftOut: pairs,
      stock: z.array(z.string()).optional(),
    })
    .optional(),
})
export type OpenWork = z.infer<typeof openSchema>

const landingSchema = z.object({
  run: z.int(),
  kind: z.enum(['merge', 'undo', 'apply']),
  site: siteSchema,
  outcomes: z.array(outcomeSchema),
  /** The folders to keep, and those that were there when it began. */
  kept: folderModesSchema,
  found: folderModesSchema,
  at: z.number(),
  hasFailed: z.boolean().optional(),
})
export type Landing = z.infer<typeof landingSchema>

const recordSchema = z.object({
  id: z.string(),
  mode: z.enum(WORKSPACE_MODES),
  cwd: z.string(),
  /** The user's folder that all paths start from: `cwd`, or for a copy the project around it. */
  root: z.string(),
  /** Where the copy of `root` is made. DSH ties a conversation to one folder, so this is settled by the first run. */
  copy: z.string().nullish(),
  /** Whether the copy was made for a sandbox, and so may show the user's own dependencies. */
  lent: z.boolean().optional(),
  /** The run under way, or one whose second checkpoint has failed so far. */
  open: openSchema.optional(),
  /** The folder from which the held work's first copy was made. */
  began: z.object({ site: siteSchema, tree: z.string() }).optional(),
  /** Set while the copy exists: the checkpoint that it was made from, and the conflicts that were written into it. */
  made: z
    .object({
      base: checkpointSchema,
      conflicts: z.array(changeSchema.extend({ placed: changeSchema.shape.to, placedAt: z.string().optional() })),
      /** Held work that the copy cannot show, as where a folder now has the file's name. */
      apart: changes.optional(),
      /** Unset in a copy from before 0.3.0. */
      view: copyViewSchema.shape.view.optional(),
      /** The copy as it passed its check. */
      passed: checkpointSchema.optional(),
      at: z.number(),
    })
    .optional(),
  /** What the agent wrote in its copy outside the checkpoints, such as packages that it installed. */
  unmerged: z.array(z.string()),
  /** What keeps the copy from being freed, though no merge takes it: see products.ts. */
  products: z.array(z.string()).optional(),
  /** Work from the copy that is not in the folder. */
  held: changes,
  /** The held files that the agent was asked to settle. */
  contested: z.array(z.string()).optional(),
  /** A merge, an undo or an apply that is being written. */
  landing: landingSchema.optional(),
  /** The same, as a daemon before 0.3.0 left it. */
  writing: changes.optional(),
  /** Set once any of its work is in another folder than `root`. */
  hasMoved: z.boolean().optional(),
  isClosed: z.boolean().optional(),
})
/** Where an agent works, and what of its work is under way or waits. */
export type WorkRecord = z.infer<typeof recordSchema>
export type CopyRecord = WorkRecord & { copy: string }

export const hasCopy = (record: WorkRecord): record is CopyRecord => Boolean(record.copy)
export const cwdInCopy = ({ copy, root, cwd }: CopyRecord): string => join(copy, relative(root, cwd))

const FIX = 'Start a new agent. `dsh-fusion agents close` and `dsh-fusion agents gc` remove this one.'
const storedLanding = landingSchema.extend({ outcomes: z.array(outcomeSchema.extend({ step: packedSchema })) })
const storedWork = workSchema.extend({ files: z.array(fileWorkSchema.extend({ in: packedSchema, out: packedSchema })) })
const recordColumn = jsonColumn('agent_work.record', recordSchema.extend({ landing: storedLanding.optional() }), FIX)
const workColumn = jsonColumn('run_work.work', storedWork.or(earlierWorkSchema), FIX)

function recordAsJson({ landing, ...record }: WorkRecord): string {
  if (!landing) return JSON.stringify(record)
  const pack = packerFor(record.held)
  const outcomes = landing.outcomes.map((outcome) => ({ ...outcome, step: pack(outcome.step) }))
  return JSON.stringify({ ...record, landing: { ...landing, outcomes } })
}

function readRecord(json: string): WorkRecord {
  const { landing, ...record } = recordColumn(json)
  if (!landing) return record
  const outcomes = landing.outcomes.map((outcome) => ({ ...outcome, step: unpacked(record.held, outcome.step) }))
  return { ...record, landing: { ...landing, outcomes } }
}

function workAsJson({ run: _run, mergedBy: _mergedBy, ...work }: RunWork): string {
  const pack = packerFor(work.changes)
  const files = work.files.map((file) => ({ ...file, in: pack(file.in), out: pack(file.out) }))
  return JSON.stringify({ ...work, files })
}

function unpackedWork({ files, ...work }: z.infer<typeof storedWork>): z.infer<typeof workSchema> {
  const { changes } = work
  return {
    ...work,
    files: files.map((one) => ({ ...one, in: unpacked(changes, one.in), out: unpacked(changes, one.out) })),
  }
}

/** A commit that writes and frees this much fills the journal's log. */
const LARGE_BYTES = 1024 * 1024

export class Records {
  /** Hears of each agent whose records have changed. */
  onChange: ((id: string) => void) | undefined
  readonly #journal: Journal
  /** The run that was read or saved last, which nobody may change. One of many files is slow to read and to write. */
  #latest: { id: string; work: RunWork } | undefined

  constructor(journal: Journal) {
    this.#journal = journal
  }

  ids(): string[] {
    return this.#journal.all<{ id: string }>('SELECT agent_id AS id FROM agent_work').map(({ id }) => id)
  }

  /** Undefined for an agent that has taken no checkpoint and chosen no mode. */
  get(id: string): WorkRecord | undefined {
    const json = this.#journal.value<string>('SELECT record FROM agent_work WHERE agent_id = ?', id)
    return json === undefined ? undefined : readRecord(json)
  }

  /** Oldest first. A run that took no checkpoints is not among them. */
  runNumbers(id: string): number[] {
    const sql = 'SELECT run FROM run_work WHERE agent_id = ? ORDER BY run'
    return this.#journal.all<{ run: number }>(sql, id).map(({ run }) => run)
  }

  run(id: string, run: number): RunWork | undefined {
    if (this.#latest?.id === id && this.#latest.work.run === run) return this.#latest.work
    const sql = 'SELECT merged_by AS mergedBy, work FROM run_work WHERE agent_id = ? AND run = ?'
    const row = this.#journal.get<{ mergedBy: number | null; work: string }>(sql, id, run)
    if (!row) return undefined
    const stored = workColumn(row.work)
    const work = 'files' in stored ? unpackedWork(stored) : upgraded(stored, Boolean(this.get(id)?.copy))
    this.#latest = { id, work: { ...work, run, mergedBy: row.mergedBy ?? undefined } }
    return this.#latest.work
  }

  /** The newest run that passes the test. */
  lastRun(id: string, test: (work: RunWork) => boolean = () => true): RunWork | undefined {
    for (const run of this.runNumbers(id).reverse()) {
      const work = this.run(id, run)
      if (work && test(work)) return work
    }
    return undefined
  }

  /** Saves both in one commit. */
  save(record: WorkRecord, work?: RunWork): void {
    this.#save(record.id, recordAsJson(record), work)
  }

  /** As `save`, in several short steps, for rows that may name very many files. Call it in the folder's turn. */
  async saveAtPace(record: WorkRecord, work?: RunWork): Promise<void> {
    await giveWay()
    const workJson = work && workAsJson(work)
    await giveWay()
    const json = recordAsJson(record)
    await giveWay()
    const commit = (): void => this.#save(record.id, json, work, workJson)
    const replaced = this.#journal.value<number>(
      'SELECT octet_length(record) FROM agent_work WHERE agent_id = ?',
      record.id,
    )
    if (json.length + (workJson?.length ?? 0) + (replaced ?? 0) < LARGE_BYTES) return commit()
    await this.#journal.withLaterCheckpoint(commit, giveWay)
    await giveWay()
  }

  #save(id: string, json: string, work?: RunWork, workJson?: string): void {
    this.#journal.transaction(() => {
      this.#journal.run('INSERT INTO agent_work VALUES (?1, ?2) ON CONFLICT DO UPDATE SET record = ?2', id, json)
      if (work) this.saveRun(id, work, workJson)
    })
    this.onChange?.(id)
  }

  /** A merge takes in the work of the earlier runs that waited with it. */
  saveRun(id: string, runWork: RunWork, asJson?: string): void {
    if (runWork === this.#latest?.work) return
    const journal = this.#journal
    const { run, mergedBy = null } = runWork
    const json = asJson ?? workAsJson(runWork)
    journal.transaction(() => {
      journal.run('REPLACE INTO run_work VALUES (?, ?, ?, ?)', id, run, mergedBy, json)
      const sql = 'UPDATE run_work SET merged_by = ?2 WHERE agent_id = ?1 AND run < ?2 AND merged_by IS NULL'
      if (mergedBy === run) journal.run(sql, id, run)
      journal.afterCommit(() => {
        this.#latest = { id, work: runWork }
        this.onChange?.(id)
      })
    })
  }

  remove(id: string): void {
    this.#journal.run('DELETE FROM agent_work WHERE agent_id = ?', id)
    this.#latest = undefined
    this.onChange?.(id)
  }
}
