import type { RunResult } from './agents.ts'

/** What a run did, as Markdown. */
function evidenceAsText({ files_changed, commands, note }: RunResult): string {
  const section = (title: string, lines: string[]): string =>
    lines.length > 0 ? `## ${title}\n${lines.map((line) => `- ${line.replaceAll('\n', '\n  ')}\n`).join('')}\n` : ''
  const ran = commands.map(
    ({ command, exit_code: code }) => `[${code === null ? 'no exit code' : `exit ${code}`}] ${command}`,
  )
  return section('Files changed', files_changed) + section('Commands', ran) + (note ? `${note}\n\n` : '')
}

export function resultAsText(result: RunResult): string {
  const { name, agent_id, run, status, answer, error, next } = result
  const body = answer ?? error
  return `# ${name} (${agent_id}, run ${run}): ${status}\n\n${body ? `${body}\n\n` : ''}${evidenceAsText(result)}Next: ${next}\n`
}
