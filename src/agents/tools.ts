import { join, resolve, sep } from 'node:path'
import { z } from 'zod'
import { FusionError } from '../base/errors.ts'
import { realPath } from '../base/paths.ts'
import { webUrlSchema } from '../config/agents.ts'
import { type AgentView, LONGEST_WAIT_SECONDS, PERMISSIONS, WORKSPACE_MODES } from '../contract/agents.ts'
import { AGENT_STATUSES } from '../contract/agents-run.ts'
import type { Agents } from './agents.ts'
import { type AgentTool, defineTool } from './extension.ts'
import { CLOSED, unappliedAdvice } from './run/present.ts'
import { forEachAgent, oneOrSeveral } from './several.ts'
import { clip, fitting, REPLY_BYTES } from './text.ts'
import {
  brief,
  DEFAULT_WAIT_SECONDS,
  MOST_AWAITED,
  secondsToWait,
  take,
  takeOwed,
  waitForOne,
  waitForSeveral,
} from './wait.ts'
import { workspaceTools } from './workspace/tools.ts'

const word = z.string().trim().min(1).max(200)
/** Not trimmed, since a folder's name may end in a space. */
const path = z
  .string()
  .min(1)
  .max(4096)
  .refine((text) => text.trim() !== '', 'needs a folder')
const agent_id = word.describe("The agent's id, the start of it, or its name.")
const task = z.string().trim().min(1).max(200_000)

const check = z
  .string()
  .trim()
  .max(10_000)
  .refine((text) => !text.includes('\0'), 'must not hold a NUL')

/** An agent can overwrite and delete files, and its model is outside this machine. */
const SETS_TO_WORK = { destructive: true, openWorld: true }

function detailed(view: AgentView): object {
  const { cwd, provider, model, effort, preset, permission, webUrl } = view
  const settings = { cwd, provider, model, ...(effort && { effort }), preset, permission }
  return { ...brief(view), ...settings, ...(webUrl && { web_url: webUrl }) }
}

function workTools(agents: Agents): AgentTool[] {
  return [
    defineTool({
      name: 'dsh_start',
      ...SETS_TO_WORK,
      description:
        'Start a DSH agent on a task and return its id at once. Agents work in parallel, and their work can be undone.',
      input: z.strictObject({
        task: task.describe('The agent sees nothing else: give the goal, the scope and how to check the work.'),
        cwd: path.describe('The absolute path of its folder, where it may write.'),
        name: word.optional().describe('A short label. Default: the start of the task.'),
        provider: word.optional().describe('A DSH provider. Default: DeepSeek, or `fusion` if `model` names ChatGPT.'),
        model: word.optional().describe("Such as `chatgpt`. Default: the provider's first."),
        effort: word.optional().describe("Reasoning effort. Default: the model's."),
        preset: word.optional().describe("A DSH agent preset, on DSH 0.1 only. Default: DSH's."),
        permission: z.enum(PERMISSIONS).optional().describe('Default: `workspace-write`, or less if you have less.'),
        workspace: z
          .enum(WORKSPACE_MODES)
          .optional()
          .describe(
            'Default: `auto`, which beside another writer works in a copy and merges it. `isolated` works in a copy until dsh_apply. `shared` never does.',
          ),
        check: check
          .optional()
          .describe(
            'A shell command, such as `npm test`. The work lands only if this passes on it, merged with the folder. Failures and conflicts go back to the agent.',
          ),
      }),
      shownInput: (input, host) => (host === 'acp' ? input.omit({ preset: true }) : input),
      handle: async (order, { caller }) => detailed(await agents.tasks.start(order, caller)),
    }),
    defineTool({
      name: 'dsh_wait',
      description:
        "Wait for one agent's result, or for several: the answer, files changed, commands run and a small patch. Cancelling stops no agent.",
      readOnly: true,
      input: z.strictObject({
        agent_id: agent_id
          .optional()
          .describe(`${agent_id.description} Codex may give no id, to take the results that wait for it.`),
        agent_ids: z
          .array(word)
          .min(1)
          .max(MOST_AWAITED)
          .optional()
          .describe('Several agents, in place of `agent_id`.'),
        until: z.enum(['all', 'first']).default('all').describe('With `agent_ids`, which of them to wait for.'),
        seconds: z
          .number()
          .min(0)
          .max(LONGEST_WAIT_SECONDS)
          .optional()
          .describe(
            `The longest to wait. Default: until the result in Claude Code, and ${DEFAULT_WAIT_SECONDS} elsewhere.`,
          ),
        run: z.int().min(1).optional().describe('Which of its tasks, from 1. Default: the latest.'),
      }),
      handle({ agent_id, agent_ids, ...args }, call) {
        const rest = { ...args, seconds: secondsToWait(args.seconds, call) }
        if (agent_id && !agent_ids) return waitForOne(agents, { agent_id, ...rest }, call)
        const owed = !agent_ids && !rest.run && takeOwed(agents, call)
        if (owed) return owed
        if (!agent_ids || rest.run) {
          throw new FusionError('bad_request', 'Give `agent_id`, with or without `run`, or give `agent_ids`.')
        }
        return waitForSeveral(agents, { agent_ids: agent_id ? [agent_id, ...agent_ids] : agent_ids, ...rest }, call)
      },
    }),
    defineTool({
      name: 'dsh_followup',
      ...SETS_TO_WORK,
      description: 'Give a finished agent another task. It remembers its conversation. Returns at once.',
      input: z.strictObject({
        agent_id,
        task: task.describe('What to do next.'),
        permission: z
          .enum(PERMISSIONS)
          .optional()
          .describe('Its permission from now on. Default: the one that it has.'),
        check: check.optional().describe('Its check from now on, or "" for none. Default: the one that it has.'),
      }),
      handle: async ({ agent_id, ...order }, { caller }) => brief(await agents.tasks.followUp(agent_id, order, caller)),
    }),
    defineTool({
      name: 'dsh_send',
      ...SETS_TO_WORK,
      description: 'Send a task to an agent or an attached conversation, even a busy one. Returns at once.',
      input: z.strictObject({
        agent_id,
        task: task.describe('What to do.'),
        mode: z
          .enum(['queue', 'steer'])
          .default('queue')
          .describe('`queue` runs after its current work. `steer` joins that work at the next step.'),
      }),
      handle: async (args, { caller }) => brief(await agents.tasks.send(args.agent_id, args.task, args.mode, caller)),
    }),
    defineTool({
      name: 'dsh_attach',
      description:
        "Make one of the user's DSH conversations an agent, for dsh_send. It keeps its model and its permission.",
      input: z.strictObject({
        session_id: word.describe("The conversation's id. A wrong one is answered with the latest ids."),
        web_url: webUrlSchema
          .optional()
          .describe(
            "Only for DSH 0.1: its Web's loopback address, such as `http://127.0.0.1:3080`. The conversation then goes on there.",
          ),
      }),
      shownInput: (input, host) => (host === 'plugin' ? input.required({ web_url: true }) : input),
      handle: async (args, { caller }) => detailed(await agents.attach(args.session_id, args.web_url, caller)),
    }),
  ]
}

function lookingTools(agents: Agents): AgentTool[] {
  return [
    defineTool({
      name: 'dsh_status',
      description: "An agent's status and settings, and its latest result if it has finished. Do not poll this.",
      readOnly: true,
      input: z.strictObject({ agent_id }),
      async handle({ agent_id }, call) {
        const view = agents.reader.view(agent_id)
        const latest = agents.reader.result(view.id, view.run)
        const result = latest && (await take(agents, latest, call))
        const closed = view.status === 'closed' && !latest && { next: CLOSED }
        return { ...detailed(view), ...result, name: view.name, status: view.status, ...closed }
      },
    }),
    defineTool({
      name: 'dsh_list',
      description: 'List agents: queued and running ones first, then the most recent.',
      readOnly: true,
      input: z.strictObject({
        status: z
          .enum(['active', ...AGENT_STATUSES])
          .optional()
          .describe('`active` is queued or running.'),
        cwd: path.optional().describe('Only agents in this folder or below it.'),
        name: word.optional().describe('Only agents whose name contains this.'),
        limit: z.int().min(1).max(100).default(20).describe('The most to return.'),
        offset: z.int().min(0).default(0).describe('The `next_offset` of the page before.'),
      }),
      handle({ status, cwd, name, limit, offset }) {
        const filter = { status, name, under: cwd && join(realPath(resolve(cwd)), sep) }
        const rows = agents.reader.list(filter, limit, offset).map((view) => ({ ...brief(view), cwd: view.cwd }))
        const page = fitting(rows, REPLY_BYTES - 200)
        const [matching, total] = [agents.store.count(filter), agents.store.count()]
        return {
          agents: page,
          matching,
          total,
          ...(offset + page.length < matching && { next_offset: offset + page.length }),
          ...(matching === 0 && total > 0 && { note: `None of the ${total} agents matches. Leave out a filter.` }),
        }
      },
    }),
    defineTool({
      name: 'dsh_events',
      description: "An agent's steps in order, each shortened: tasks, messages, tools, commands and changed files.",
      readOnly: true,
      input: z.strictObject({
        agent_id,
        cursor: z.int().min(0).default(0).describe('The `cursor` of the reply before, to get what followed.'),
        limit: z.int().min(1).max(200).default(50).describe('The most to return.'),
      }),
      handle({ agent_id, cursor, limit }) {
        const { id, status } = agents.reader.view(agent_id)
        const found = agents.reader.events(id, cursor, limit + 1)
        const rows = found.map(({ id: _, at, ...event }) => ({
          at: new Date(at).toISOString(),
          ...event,
          text: clip(event.text, 500),
        }))
        const events = fitting(rows.slice(0, limit), REPLY_BYTES - 200)
        const last = found[events.length - 1]?.id ?? cursor
        return { agent_id: id, status, events, cursor: last, more: found.length > events.length }
      },
    }),
  ]
}

function upkeepTools(agents: Agents): AgentTool[] {
  const onAgent = (name: string, description: string, act: (id: string) => Promise<AgentView>): AgentTool =>
    defineTool({
      name,
      description,
      // Interrupting drops queued tasks.
      destructive: name === 'dsh_interrupt',
      input: z.strictObject({ agent_id }),
      handle: async (args) => brief(await act(args.agent_id)),
    })
  return [
    onAgent('dsh_interrupt', "Stop an agent's work and drop its queued tasks. dsh_followup continues it.", (id) =>
      agents.interrupt(id),
    ),
    defineTool({
      name: 'dsh_rename',
      description: "Change an agent's label.",
      input: z.strictObject({ agent_id, name: word.describe('The new label.') }),
      handle: ({ agent_id, name }) => brief(agents.rename(agent_id, name)),
    }),
    onAgent(
      'dsh_release',
      "Free a finished agent's memory now: DSH exits if no other works. dsh_followup still works.",
      (id) => agents.release(id),
    ),
    defineTool({
      name: 'dsh_close',
      description:
        'End an agent for good, and keep its results. The reply says if it has work that dsh_apply has not taken. An attached conversation is only detached.',
      // It drops queued tasks.
      destructive: true,
      input: z.strictObject(oneOrSeveral(agent_id)),
      handle: (which) =>
        forEachAgent(agents, which, async (id) => {
          const view = await agents.close(id)
          const unapplied = agents.reader.unappliedOf(view)
          return { ...brief(view), ...(unapplied && { next: unappliedAdvice(unapplied, view.run) }) }
        }),
    }),
  ]
}

export function agentTools(agents: Agents): AgentTool[] {
  return [...workTools(agents), ...lookingTools(agents), ...workspaceTools(agents, agent_id), ...upkeepTools(agents)]
}
