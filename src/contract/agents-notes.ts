// What every host tells an agent's model, and what it says of an agent that waits.
import { basename } from 'node:path'
import type { RunOrder } from './agents-host.ts'

export const REMINDER: string =
  'Your report cannot go out while a background job runs. Stop each job that will not end by itself, such as a ' +
  'server, with job_kill, and wait for the others. Then give your whole report.'
const LONGEST_REMINDER_MS = 86_400_000

/** A job may never end, so at growing intervals the agent is asked about it. */
export const nextReminderMs = (ms: number): number => Math.min(ms * 2, LONGEST_REMINDER_MS)

export function waitingFor(jobs: string[], subagents: number): string {
  const awaited = [...jobs.map((label) => `the background job \`${label}\``), ...Array(subagents).fill('a subagent')]
  return `Waiting for ${awaited.join(' and ')}.`
}

export function noteFor({
  permission,
  note,
  confinement,
}: Pick<RunOrder, 'permission' | 'note' | 'confinement'>): string {
  const { network, temp, readOnly } = confinement
  const folders = [...new Set(readOnly.map((path) => basename(path)))].join(', ')
  return [
    'Another agent delegated this task to you. Nobody can answer questions or approve wider access, so if something blocks you, say so and stop.',
    !network && 'Commands may have no network; if the task needs it, say that `agents.network` is off in dsh-fusion.',
    folders && `In your folder, these are read-only: ${folders}.`,
    folders.includes('.git') && 'So read with git, but leave staging and committing to whoever started you.',
    temp && permission !== 'read-only' && `Keep scratch files in ${temp}, which is $TMPDIR and lasts between tasks.`,
    note,
    'Stop every background job that you no longer need: the task is not over while one runs.',
    'Your last message is your report. Keep it short: what you did, how you checked it, and what is left.',
  ]
    .filter(Boolean)
    .join(' ')
}
