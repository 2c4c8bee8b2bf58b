// What `dsh_wait` does, for one agent and for several.
import { FusionError } from '../base/errors.ts'
import { type AgentView, LONGEST_WAIT_SECONDS, type RunResult } from '../contract/agents.ts'
import type { Agents } from './agents.ts'
import { clientOf } from './confinement/caller.ts'
import type { ToolCall } from './extension.ts'
import { fitting, jsonBytes, REPLY_BYTES } from './text.ts'

/** As many as `dsh_wait` can always name in one reply. */
export const MOST_AWAITED = 50

/** Under the 300 s after which Codex gives up on a call. */
export const DEFAULT_WAIT_SECONDS = 240

/** Claude Code waits until the result by default: it moves a long call to the background, and each return costs it a model request. */
export function secondsToWait(asked: number | undefined, { client, caller }: ToolCall): number {
  const whole = asked ?? (client === 'claude-code' ? LONGEST_WAIT_SECONDS : DEFAULT_WAIT_SECONDS)
  return Math.max(0, whole - (clientOf(caller).spentSeconds ?? 0))
}

export function brief({ id, name, status, run, activity, waitsFor, work, check }: AgentView): object {
  return {
    agent_id: id,
    name,
    status,
    run,
    ...(work && { work }),
    ...(check && { check_state: check }),
    ...(activity && { activity }),
    ...(waitsFor && { waiting: waitsFor.reason }),
  }
}

/** Tells the extensions that the caller gets this result, so that it is not delivered a second time. */
export async function take(agents: Agents, result: RunResult, call: ToolCall): Promise<object> {
  const told = call.signal.aborted ? [] : agents.extensions.map((one) => one.resultTaken?.(result, call.caller))
  return (await Promise.all(told)).find(Boolean) ?? result
}

async function takeWithPatches(agents: Agents, results: RunResult[], room: number, call: ToolCall): Promise<object[]> {
  const full = await agents.reader.withPatches(results, room)
  return Promise.all(full.map((result) => take(agents, result, call)))
}

/** For a `dsh_wait` with no id: the results that the calling Codex thread has not got. Undefined for any other client. */
export function takeOwed(agents: Agents, call: ToolCall): Promise<object> | undefined {
  const owed = agents.extensions.map((one) => one.owed?.(call.caller)).find(Boolean)
  if (!owed) return undefined
  const { runs, next = 'No result waits for you. To wait for an agent, give its `agent_id`.' } = owed
  const ready = runs.slice(0, MOST_AWAITED).flatMap(({ agentId, run }) => agents.reader.result(agentId, run) ?? [])
  const none = ready.length === 0 && { next }
  // The courier adds a note to the reply about the results that do not fit.
  const room = REPLY_BYTES - 200
  return takeWithPatches(agents, fitting(ready, room), room, call).then((results) => ({ results, ...none }))
}

function withTask(agents: Agents, id: string, run = 1): AgentView {
  const view = agents.reader.view(id)
  if (view.run >= run) return view
  throw new FusionError('not_found', `Agent ${view.id} has had ${view.run} tasks.`, 'Give it one with dsh_send.')
}

/** One line of progress for these agents. One that is stuck without a chat comes first, since the user must act on that. */
function newsOf(agents: Agents, ids: string[]): string {
  const working = [...new Set(ids)].filter((id) => agents.runs.of(id).length > 0).map((id) => agents.reader.view(id))
  const view = working.find(({ waitsFor }) => waitsFor && waitsFor.reason !== 'busy') ?? working[0]
  return view?.activity ?? view?.status ?? 'finished'
}

/** `others` are the agents that the same call waits for. */
function follow(
  agents: Agents,
  { id, run }: Pick<AgentView, 'id' | 'run'>,
  seconds: number,
  call: ToolCall,
  others: string[] = [],
): ReturnType<Agents['reader']['wait']> {
  const report = (): void => call.progress(() => newsOf(agents, [id, ...others]))
  if (agents.runs.of(id).some((open) => open.run === run)) report()
  return agents.reader.wait(id, run, seconds * 1000, call.signal, report)
}

export async function waitForOne(
  agents: Agents,
  { agent_id, run, seconds }: { agent_id: string; run?: number; seconds: number },
  call: ToolCall,
): Promise<object> {
  const view = withTask(agents, agent_id, run)
  const result = await follow(agents, { id: view.id, run: run ?? view.run }, seconds, call)
  if (result) return (await takeWithPatches(agents, [result], REPLY_BYTES - 200, call))[0] as object
  return { ...brief(agents.reader.view(view.id)), next: 'It has not finished, and goes on. Call dsh_wait again.' }
}

export async function waitForSeveral(
  agents: Agents,
  { agent_ids, until, seconds }: { agent_ids: string[]; until: 'first' | 'all'; seconds: number },
  call: ToolCall,
): Promise<object> {
  const views = [...new Map(agent_ids.map((id) => withTask(agents, id)).map((view) => [view.id, view])).values()]
  const enough = new AbortController()
  const signal = AbortSignal.any([call.signal, enough.signal])
  const ids = views.map(({ id }) => id)
  const waits = views.map((view) => follow(agents, view, seconds, { ...call, signal }, ids))
  await (until === 'all' ? Promise.all(waits) : Promise.race(waits))
  enough.abort()

  const taken: RunResult[] = []
  const unread: string[] = []
  const pending: string[] = []
  const wholeRoom = REPLY_BYTES - jsonBytes(ids) - 200
  let room = wholeRoom
  for (const { id, run } of views) {
    const result = agents.reader.result(id, run)
    if (!result) pending.push(id)
    else if (taken.length > 0 && jsonBytes(result) > room) unread.push(id)
    else {
      taken.push(result)
      room -= jsonBytes(result)
    }
  }
  const next = [
    ...(unread.length > 0 ? ['The results of `unread` did not fit in this reply.'] : []),
    ...(unread.length + pending.length > 0 ? ['Call dsh_wait again for those that are left.'] : []),
  ].join(' ')
  const results = await takeWithPatches(agents, taken, wholeRoom, call)
  return { results, pending, ...(unread.length > 0 && { unread }), ...(next && { next }) }
}
