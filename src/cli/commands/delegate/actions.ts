import { resolve } from 'node:path'
import { text } from 'node:stream/consumers'
import { resultAsText } from '../../../contract/agents-text.ts'
import { callDaemon } from '../../../contract/control-client.ts'
import type { ReplyOf } from '../../../contract/control-routes.ts'
import { count, table } from '../../ui/format.ts'
import { refuseInsideAgent } from './outside.ts'

/** A command's flags, which are named as the tools' arguments are. */
interface Flags {
  agent_id?: string
  task?: string
  cwd?: string
  seconds?: number
  limit?: number
  run?: number
  [flag: string]: unknown
}

type Brief = ReplyOf<'POST /v1/agents/status'>
/** What to print with `--json`, and without. */
type Output = [json: object, text: string]

const EXIT_CODES: Record<string, number> = { completed: 0, error: 2, interrupted: 3, context_exhausted: 4 }
const NOT_FINISHED = 5
const LONGEST_WAIT = 86_400

/** An agent's words must not drive the terminal. */
function plain(words: string): string {
  return words.replaceAll(/[^\P{Cc}\n\t]/gu, '')
}

const withId = (reply: { agent_id: string }): object => ({ id: reply.agent_id, ...reply })

async function list({ limit = 50, ...filter }: Flags): Promise<Output> {
  let page: ReplyOf<'POST /v1/agents/list'>
  const agents: typeof page.agents = []
  do {
    const input = { ...filter, limit: Math.min(100, limit - agents.length), offset: agents.length }
    page = await callDaemon('POST /v1/agents/list', { input })
    agents.push(...page.agents)
  } while (page.next_offset && agents.length < limit)
  const { matching, total } = page
  const rows = agents.map((row) => [row.agent_id, row.status, row.name, row.cwd, row.activity ?? ''])
  const shown = table([['ID', 'STATUS', 'NAME', 'FOLDER', 'NOW'], ...rows])
  const more = matching > agents.length ? `\n${agents.length} of ${matching}. Raise --limit for more.` : ''
  const none = total > 0 ? `None of the ${total} agents matches.` : 'There are no agents.'
  return [{ agents: agents.map(withId), matching, total }, agents.length > 0 ? shown + more : none]
}

async function wait(flags: Flags): Promise<Output> {
  let reply: Brief
  do reply = await callDaemon('POST /v1/agents/wait', { input: { ...flags, seconds: flags.seconds ?? LONGEST_WAIT } })
  while (!(reply.status in EXIT_CODES) && flags.seconds === undefined)
  process.exitCode = EXIT_CODES[reply.status] ?? NOT_FINISHED
  if (!(reply.status in EXIT_CODES)) {
    console.error(`Agent ${reply.agent_id} is still ${reply.status}.`)
    return [withId(reply), '']
  }
  const result = await callDaemon('POST /v1/agents/result', { input: { agent_id: reply.agent_id, run: reply.run } })
  if (!result.answer) console.error(plain([`${result.status}:`, result.error, result.next].filter(Boolean).join(' ')))
  return [withId(result), result.answer ?? '']
}

async function events(flags: Flags): Promise<Output> {
  const all: ReplyOf<'POST /v1/agents/events'>['events'] = []
  let page = { events: all, cursor: flags.cursor, more: true }
  while (page.more) {
    page = await callDaemon('POST /v1/agents/events', { input: { ...flags, cursor: page.cursor, limit: 200 } })
    all.push(...page.events)
  }
  const rows = all.map(({ at, run, kind, text, exit_code: code }) => {
    const what = code === undefined ? kind : `exit ${code ?? '?'}`
    return [at, `run ${run}`, what, text.replaceAll(/\s+/g, ' ')]
  })
  return [{ events: all, cursor: page.cursor }, table(rows)]
}

const idAndStatus = ({ agent_id, status }: Brief): string => `${agent_id} ${status}`

function settings(reply: Brief): string {
  const shown = Object.entries(reply).filter(([key, value]) => typeof value !== 'object' && key !== 'answer')
  return table(shown.map(([key, value]) => [key, `${value}`]))
}

const simple =
  (tool: 'status' | 'start' | 'followup' | 'interrupt' | 'close' | 'release', say = idAndStatus) =>
  async (input: Flags): Promise<Output> => {
    const reply = await callDaemon(`POST /v1/agents/${tool}`, { input })
    return [withId(reply), say(reply)]
  }

const actions = {
  list,
  ps: (flags: Flags) => list({ ...flags, status: 'active' }),
  show: simple('status', settings),
  async result({ agent_id = '', run }: Flags): Promise<Output> {
    const result = await callDaemon('POST /v1/agents/result', { input: { agent_id, run } })
    return [withId(result), resultAsText(result).trimEnd()]
  },
  events,
  start: simple('start', (reply) => reply.agent_id),
  followup: simple('followup', (reply) => reply.agent_id),
  wait,
  interrupt: simple('interrupt'),
  close: simple('close'),
  release: simple('release'),
  async gc({ days }: Flags): Promise<Output> {
    const reply = await callDaemon('POST /v1/agents/gc', { input: { days: Number(days) } })
    return [reply, `Removed ${count(reply.removed.length, 'agent')}.`]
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
