import { resolve } from 'node:path'
import { text } from 'node:stream/consumers'
import type { AgentEvent, RunResult } from '../../../contract/agents.ts'
import { resultAsText } from '../../../contract/agents-text.ts'
import { callControl } from '../../../contract/control-client.ts'
import { refuseInsideAgent } from './outside.ts'

/** A command's flags, which are named as the tools' arguments are. */
interface Flags {
  agent_id?: string
  task?: string
  cwd?: string
  seconds?: number
  limit?: number
  [flag: string]: unknown
}

interface Row {
  agent_id: string
  name: string
  status: string
  cwd?: string
  activity?: string
}

/** What to print with `--json`, and without. */
type Output = [json: object, text: string]

const EXIT_CODES: Record<string, number> = { completed: 0, error: 2, interrupted: 3, context_exhausted: 4 }
const NOT_FINISHED = 5
const LONGEST_WAIT = 86_400

function call<Reply = Row>(tool: string, body: Flags): Promise<Reply> {
  return callControl('POST', `/v1/agents/${tool}`, { body })
}

/** An agent's words must not drive the terminal. */
function plain(words: string): string {
  return words.replaceAll(/[^\P{Cc}\n\t]/gu, '')
}

function table(rows: string[][]): string {
  const widths = rows[0]?.map((_, column) => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0))
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths?.[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n')
}

const withId = <Reply extends Row>(reply: Reply): Reply & { id: string } => ({ id: reply.agent_id, ...reply })

async function list({ limit = 50, ...filter }: Flags): Promise<Output> {
  type Page = { agents: Row[]; matching: number; total: number; next_offset?: number }
  const agents: Row[] = []
  let page: Page
  do {
    page = await call<Page>('list', { ...filter, limit: Math.min(100, limit - agents.length), offset: agents.length })
    agents.push(...page.agents.map(withId))
  } while (page.next_offset && agents.length < limit)
  const { matching, total } = page
  const rows = agents.map((row) => [row.agent_id, row.status, row.name, row.cwd ?? '', row.activity ?? ''])
  const shown = table([['ID', 'STATUS', 'NAME', 'FOLDER', 'NOW'], ...rows])
  const more = matching > agents.length ? `\n${agents.length} of ${matching}. Raise --limit for more.` : ''
  const none = total > 0 ? `None of the ${total} agents matches.` : 'There are no agents.'
  return [{ agents, matching, total }, agents.length > 0 ? shown + more : none]
}

async function wait(flags: Flags): Promise<Output> {
  let reply: Row & { run: number }
  do reply = await call('wait', { ...flags, seconds: flags.seconds ?? LONGEST_WAIT })
  while (!(reply.status in EXIT_CODES) && flags.seconds === undefined)
  process.exitCode = EXIT_CODES[reply.status] ?? NOT_FINISHED
  if (!(reply.status in EXIT_CODES)) {
    console.error(`Agent ${reply.agent_id} is still ${reply.status}.`)
    return [withId(reply), '']
  }
  const result = await call<RunResult>('result', { agent_id: reply.agent_id, run: reply.run })
  if (!result.answer) console.error(plain([`${result.status}:`, result.error, result.next].filter(Boolean).join(' ')))
  return [withId(result), result.answer ?? '']
}

async function events(flags: Flags): Promise<Output> {
  type Page = { events: (AgentEvent & { at: string; run: number })[]; cursor: unknown; more: boolean }
  const all: Page['events'] = []
  let page: Page = { events: [], cursor: flags.cursor, more: true }
  while (page.more) {
    page = await call<Page>('events', { ...flags, cursor: page.cursor, limit: 200 })
    all.push(...page.events)
  }
  const rows = all.map(({ at, run, kind, text, exit_code: code }) => {
    const what = code === undefined ? kind : `exit ${code ?? '?'}`
    return [at, `run ${run}`, what, text.replaceAll(/\s+/g, ' ')]
  })
  return [{ events: all, cursor: page.cursor }, table(rows)]
}

const simple =
  (tool: string, say = (reply: Row): string => `${reply.agent_id} ${reply.status}`) =>
  async (flags: Flags): Promise<Output> => {
    const reply = await call(tool, flags)
    return [withId(reply), say(reply)]
  }

const actions = {
  list,
  ps: (flags: Flags) => list({ ...flags, status: 'active' }),
  show: simple('status', (reply) =>
    table(
      Object.entries(reply).flatMap(([key, value]) =>
        typeof value === 'object' || key === 'answer' ? [] : [[key, `${value}`]],
      ),
    ),
  ),
  result: simple('result', (reply) => resultAsText(reply as RunResult).trimEnd()),
  events,
  start: simple('start', (reply) => reply.agent_id),
  followup: simple('followup', (reply) => reply.agent_id),
  wait,
  interrupt: simple('interrupt'),
  close: simple('close'),
  release: simple('release'),
  async gc(flags: Flags): Promise<Output> {
    const reply = await call<{ removed: string[] }>('gc', flags)
    return [reply, `Removed ${reply.removed.length} ${reply.removed.length === 1 ? 'agent' : 'agents'}.`]
  },
}
export type Actions = typeof actions

export async function act(command: keyof Actions, { json, ...flags }: Flags): Promise<void> {
  refuseInsideAgent()
  if (flags.task === '-') flags.task = await text(process.stdin)
  if (flags.cwd !== undefined) flags.cwd = resolve(flags.cwd)
  const [value, words] = await actions[command](flags)
  if (json) console.log(JSON.stringify(value, null, 2))
  else if (words) console.log(process.stdout.isTTY ? plain(words) : words)
}
