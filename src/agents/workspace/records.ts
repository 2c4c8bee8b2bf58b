import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { z } from 'zod'
import { attempt } from '../../base/attempt.ts'
import { FusionError } from '../../base/errors.ts'
import { replaceFile } from '../../base/write-file.ts'
import { WORKSPACE_MODES } from '../../contract/agents.ts'
import { workReportSchema } from '../../contract/agents-run.ts'
import { changeSchema } from './changes.ts'
import { checkpointSchema } from './checkpoints.ts'

const changes = z.array(changeSchema)

const runSchema = z.object({
  run: z.int(),
  /** What the run changed where it worked. */
  changes,
  /** What others changed in the folder meanwhile. */
  others: changes,
  /** For a run in a copy: the run whose merge took its work into the folder. */
  mergedBy: z.int().optional(),
  /** What that merge did there, on the run that it belongs to. */
  merged: changes.optional(),
  /** What undoing it did there. */
  undone: changes,
  /** For the run's result. */
  report: workReportSchema,
})
export type RunRecord = z.infer<typeof runSchema>

const recordSchema = z.object({
  id: z.string(),
  mode: z.enum(WORKSPACE_MODES),
  cwd: z.string(),
  /** The user's folder that all paths start from: `cwd`, or for a copy the project around it. */
  root: z.string(),
  /** Where the copy of `root` is made. DSH ties a conversation to one folder, so this is settled by the first run. */
  copy: z.string().nullish(),
  /** Whether the copy's dependencies are links to the user's. */
  lent: z.boolean().optional(),
  /** The run under way. `landed` is what merges and undos have done to the folder since its checkpoint. */
  open: z.object({ run: z.int(), before: checkpointSchema, landed: changes, shared: z.boolean() }).optional(),
  /** While the copy stands: what it was made from, and each conflict that was put into it, with what it became. */
  made: z
    .object({
      base: checkpointSchema,
      conflicts: z.array(changeSchema.extend({ placed: changeSchema.shape.to })),
      /** Held work that the copy cannot show, as where a folder now has the file's name. */
      apart: changes.default([]),
      at: z.number(),
    })
    .optional(),
  /** What the agent wrote in its copy outside the checkpoints, such as packages that it installed. */
  unmerged: z.array(z.string()),
  /** Work from the copy that is not in the folder. */
  held: changes,
  /** The held files that the agent was asked to settle. */
  contested: z.array(z.string()).optional(),
  /** Steps that are being written to the folder. If a crash leaves them here, they are rolled back. */
  writing: changes.optional(),
  runs: z.array(runSchema),
})
/** All that is known of one agent's work on files. The contents are in the git store. */
export type WorkRecord = z.infer<typeof recordSchema>

/** A file for each agent, replaced whole, so that each change of state is one step. */
export class Records {
  readonly #folder: string

  constructor(folder: string) {
    this.#folder = folder
  }

  ids(): string[] {
    const names = existsSync(this.#folder) ? readdirSync(this.#folder) : []
    return names.filter((name) => name.endsWith('.json')).map((name) => name.slice(0, -5))
  }

  /** Undefined for an agent that has taken no checkpoint and chosen no mode. */
  get(id: string): WorkRecord | undefined {
    const file = this.#fileOf(id)
    if (!existsSync(file)) return undefined
    const text = readFileSync(file, 'utf8')
    const record = attempt(() => recordSchema.parse(JSON.parse(text)))
    if (record) return record
    const fix = `Start a new agent. \`dsh-fusion agents close ${id}\` and \`dsh-fusion agents gc\` remove this one.`
    throw new FusionError('journal', `${file} is damaged, and was left as it is.`, fix)
  }

  save(record: WorkRecord): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 })
    replaceFile(this.#fileOf(record.id), JSON.stringify(record))
  }

  remove(id: string): void {
    rmSync(this.#fileOf(id), { force: true })
  }

  #fileOf(id: string): string {
    return join(this.#folder, `${id}.json`)
  }
}
