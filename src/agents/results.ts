import { mkdirSync, rmSync } from 'node:fs'
import { join, relative, resolve } from 'node:path'
import { isWithin } from '../base/paths.ts'
import { replaceFile } from '../base/write-file.ts'
import type { AgentEvent, RunResult } from '../contract/agents.ts'
import { resultAsText } from '../contract/agents-text.ts'
import type { Ending } from './hosts/dsh-log.ts'
import type { Agent } from './store.ts'
import { clip, clipMiddle, fitting, jsonBytes, REPLY_BYTES } from './text.ts'

const UNLISTED_CHANGES = 'Files that the commands changed are not listed. Check the folder, such as with `git status`.'

function nextStep({ status, code, crashed }: Ending, agent: Agent, run: number): string {
  if (status === 'completed') return 'Check the work. Send fixes with dsh_followup, or end the agent with dsh_close.'
  if (status === 'context_exhausted') {
    return 'The conversation no longer fits the model. Start a new agent on what is left, with a smaller task.'
  }
  if (status === 'limit_reached') {
    return 'See in dsh_events whether it was getting anywhere. dsh_followup continues it, with the limits starting anew.'
  }
  if (code === 'MISSING_CREDENTIAL' || code === 'AUTH') {
    return "Ask the user to save a valid API key on DSH Web's Models page, then send dsh_followup."
  }
  const how = agent.savedRun < run ? 'with the whole task, which the agent may not have seen' : 'to continue'
  if (crashed) return `The daemon or DSH stopped during the run, and nothing was rerun. Send dsh_followup ${how}.`
  return `${status === 'error' ? 'Fix the cause, then send' : 'Send'} dsh_followup ${how}.`
}

function commandsOf(events: AgentEvent[]): RunResult['commands'] {
  const commands: RunResult['commands'] = []
  const unfinished = new Map<string, RunResult['commands']>()
  for (const { text: command, exit_code } of events.filter((event) => event.kind === 'command')) {
    const same = unfinished.get(command) ?? []
    unfinished.set(command, same)
    if (exit_code === undefined) {
      const begun = { command, exit_code: null }
      commands.push(begun)
      same.push(begun)
    } else Object.assign(same.pop() ?? {}, { exit_code })
  }
  return commands
}

export function wholeResult(agent: Agent, run: number, ending: Ending, events: AgentEvent[]): RunResult {
  const { code: _, ...ended } = ending
  const files = events
    .filter((event) => event.kind === 'file')
    .map((event) => resolve(agent.cwd, event.text))
    .map((path) => (isWithin(agent.cwd, path) ? relative(agent.cwd, path) : path))
  const commands = commandsOf(events)
  return {
    agent_id: agent.id,
    name: agent.name,
    run,
    ...ended,
    files_changed: [...new Set(files)],
    commands,
    ...(commands.length > 0 && agent.permission !== 'read-only' && { note: UNLISTED_CHANGES }),
    next: nextStep(ending, agent, run),
  }
}

const resultsFolder = (home: string, agentId: string): string => join(home, 'agents', 'results', agentId)

/** Returns `whole` itself when it is short. Otherwise writes it to a file, which the short one names. */
export function shortResult(whole: RunResult, home: string): RunResult {
  // Leaves room for what a reply adds, such as the agent's settings.
  const bytes = REPLY_BYTES - 1500
  if (jsonBytes(whole) <= bytes) return whole
  const folder = resultsFolder(home, whole.agent_id)
  const file = join(folder, `${whole.run}.md`)
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  replaceFile(file, resultAsText(whole))
  const commands = whole.commands.map((one) => ({ ...one, command: clip(one.command, 160) }))
  const short: RunResult = {
    ...whole,
    answer: undefined,
    error: whole.error && clipMiddle(whole.error, 2000),
    files_changed: fitting(
      whole.files_changed.map((path) => clip(path, 200)),
      1200,
    ),
    // The last commands are the ones that checked the work.
    commands: fitting(commands.toReversed(), 1500).reverse(),
    full_result: file,
  }
  const omitted = {
    files: whole.files_changed.length - short.files_changed.length,
    commands: commands.length - short.commands.length,
  }
  const answer = whole.answer && clipMiddle(whole.answer, Math.max(bytes - jsonBytes(short) - 80, 500))
  return { ...short, answer, ...(omitted.files + omitted.commands > 0 && { omitted }) }
}

export function removeResults(home: string, agentId: string): void {
  rmSync(resultsFolder(home, agentId), { recursive: true, force: true })
}
