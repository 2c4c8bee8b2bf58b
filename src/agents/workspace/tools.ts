import { isAbsolute } from 'node:path'
import { z } from 'zod'
import { FusionError } from '../../base/errors.ts'
import type { DiffPage, Landed } from '../../contract/agents.ts'
import type { Agents } from '../agents.ts'
import { type AgentTool, defineTool } from '../extension.ts'
import { appliedDespite } from '../run/present.ts'
import { forEachAgent, oneOrSeveral } from '../several.ts'
import { fitting, jsonBytes, REPLY_BYTES } from '../text.ts'
import { ON_CONFLICT } from './merge.ts'

const PAGE_BYTES = REPLY_BYTES - 300

const run = z.int().min(1).optional().describe('Which of its tasks. Default: the latest that changed a file.')
const paths = z.array(z.string().min(1).max(4096)).min(1).max(1000).optional().describe('Only these files or folders.')
const on_conflict = z
  .enum(ON_CONFLICT)
  .default('stop')
  .describe(
    "`stop` changes nothing. Or for the lines in conflict: `keep` the folder's, `replace` them, or write `markers`.",
  )
const into = z
  .string()
  .max(4096)
  .refine(isAbsolute, 'Give an absolute path.')
  .optional()
  .describe("The agent's folder as it is now, after a move or on another branch.")
const branch = z
  .string()
  .trim()
  .regex(/^\P{Cc}{1,200}$/u, 'needs a name of up to 200 characters')
  .optional()
  .describe('Commit the work on this new git branch, and leave the folder alone. You must be able to write `.git`.')

/** Ends with a line where it can. */
function pageOf(patch: string, from: number): string {
  let page = patch.slice(from, from + PAGE_BYTES)
  while (jsonBytes(page) > PAGE_BYTES) page = page.slice(0, page.length * 0.9)
  if (from + page.length === patch.length) return page
  return page.slice(0, page.lastIndexOf('\n') + 1) || page.replace(/[\ud800-\udbff]$/, '')
}

const LISTS = ['files_changed', 'conflicts', 'unsure', 'kept', 'marked', 'beyond_undo'] as const

function short(landed: Landed, bytes = PAGE_BYTES): Landed {
  const lists = LISTS.filter((key) => landed[key]?.length)
  const shortened = { ...landed }
  let omitted = 0
  for (const key of lists) {
    const whole = landed[key] ?? []
    shortened[key] = fitting(whole, (bytes - 150 - jsonBytes(landed.next ?? '')) / Math.max(lists.length, 2))
    omitted += whole.length - shortened[key].length
  }
  return { ...shortened, ...(omitted > 0 && { omitted }) }
}

/** Whoever applies work by hand must hear that its check held it back. */
function withVerdict(agents: Agents, landed: Landed): Landed {
  const warning =
    landed.files_changed.length > 0 && appliedDespite(agents.reader.result(landed.agent_id, landed.run)?.check?.verdict)
  return warning ? { ...landed, next: [warning, landed.next].filter(Boolean).join(' ') } : landed
}

export function workspaceTools(agents: Agents, agent_id: z.ZodString): AgentTool[] {
  return [
    defineTool({
      name: 'dsh_diff',
      description: 'What a run changed, by any means: a list of files, or a patch. Work that waits for dsh_apply too.',
      readOnly: true,
      input: z.strictObject({
        agent_id,
        run,
        format: z.enum(['summary', 'patch']).default('summary').describe('`summary` counts the lines of each file.'),
        paths,
        offset: z.int().min(0).default(0).describe('The `next_offset` of the page before.'),
      }),
      async handle({ agent_id, format, offset, ...selection }): Promise<DiffPage> {
        const { id } = agents.store.find(agent_id)
        const more = (length: number, total: number): object =>
          offset + length < total ? { next_offset: offset + length } : {}
        if (format === 'patch') {
          const { run, patch } = await agents.review.patch(id, selection)
          const page = pageOf(patch, offset)
          return { agent_id: id, run, patch: page, ...more(page.length, patch.length) }
        }
        const { run, files } = await agents.review.summary(id, selection)
        const page = fitting(files.slice(offset), PAGE_BYTES)
        return { agent_id: id, run, files: page, total: files.length, ...more(page.length, files.length) }
      },
    }),
    defineTool({
      name: 'dsh_undo',
      destructive: true,
      description: "Take back a run's changes to files, and keep what others changed. dsh_apply redoes it.",
      input: z.strictObject({
        agent_id,
        run,
        paths,
        all: z.boolean().optional().describe("Its `unsure` files too, which may be the user's work."),
        on_conflict,
        into,
      }),
      handle: async ({ agent_id, on_conflict, ...selection }, { caller }) => {
        const { id, permit } = agents.writable(agent_id, caller, selection.into)
        return short(await agents.review.undo(id, selection, on_conflict, permit))
      },
    }),
    defineTool({
      name: 'dsh_apply',
      destructive: true,
      description:
        "Merge the work that waits in an agent's copy into the folder, all or nothing. Or redo an undone run.",
      input: z.strictObject({ ...oneOrSeveral(agent_id), run, on_conflict, into, branch }),
      handle: ({ run, on_conflict: choice, into, branch, ...which }, { caller }) => {
        if (which.agent_ids && (run || branch)) {
          throw new FusionError('bad_request', '`run` and `branch` are for one agent.', 'Apply each by itself.')
        }
        return forEachAgent(agents, which, async (agent_id, bytes) => {
          const { id, permit } = agents.writable(agent_id, caller, into)
          const landed = branch
            ? await agents.review.commit(
                id,
                { run, into },
                { name: branch, message: agents.store.find(id).name, choice, permit },
              )
            : await agents.review.apply(id, run, choice, permit, into)
          return short(withVerdict(agents, landed), bytes)
        })
      },
    }),
  ]
}
