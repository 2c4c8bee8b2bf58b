import type { CheckState, HeldResults, UnappliedWork, WorkStatus } from '../../../contract/agents.ts'
import { heldAdvice } from '../../../contract/held-text.ts'
import type { BrainView, RouteView, Totals } from '../../../contract/overview.ts'
import type { Status, StatusReport } from '../../../contract/status.ts'
import { diagnosisText } from '../../../contract/words/health.ts'
import { bytes, compact } from '../../../contract/words/numbers.ts'
import { WORK } from '../../../contract/words/work.ts'
import { printable } from '../../../daemon/log-file.ts'
import { count, span } from '../../ui/format.ts'

const MAX_ROWS = 10

function some<Item>(items: Item[], row: (item: Item) => string): string[] {
  const rest = items.length - MAX_ROWS
  return [...items.slice(0, MAX_ROWS).map(row), ...(rest > 0 ? [`and ${rest} more, which --json lists`] : [])]
}

function indent(lines: string[]): string[] {
  return lines.map((line) => line.replace(/^/gm, '  '))
}

function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? ['', title, ...indent(lines)] : []
}

function brainLine(
  { id, state, lastContact, decisions, contextUsed, turnEndsAt, health }: BrainView,
  now: number,
): string {
  const facts = [`last heard ${span(now - lastContact)} ago`, count(decisions, 'decision')]
  facts.push(`about ${compact(contextUsed)} tokens received`)
  if (turnEndsAt !== null && turnEndsAt > now) facts.push(`${span(turnEndsAt - now)} left in its turn`)
  const line = `${id}  ${state.padEnd(8)}  ${facts.join(', ')}`
  return health.diagnosis ? `${line}\n  ${diagnosisText(health.diagnosis, 'It')}` : line
}

function routeLines({ id, brains }: RouteView, now: number): string[] {
  if (brains.length === 0) return [`${id}: no Brain. Paste the output of \`dsh-fusion prompt ${id}\` into a chat.`]
  return [`${id}: ${count(brains.length, 'Brain')}`, ...indent(some(brains, (brain) => brainLine(brain, now)))]
}

function callLines({ calls, decisions, pages, repairs, idle, other }: Totals): string[] {
  const kinds = [count(decisions, 'decision'), count(pages, 'page'), count(repairs, 'repair'), count(idle, 'idle poll')]
  return calls > 0
    ? [`Tool calls     ${calls}: ${[...kinds, ...(other > 0 ? [`${other} other`] : [])].join(', ')}`]
    : []
}

function heldLines({ held, heldCount }: HeldResults, now: number): string[] {
  const rows = held.slice(0, MAX_ROWS).map((one) => {
    const head = `${one.agentId}  ${one.name}  ${span(now - one.since)}  thread ${one.threadId}`
    return `${head}\n  ${heldAdvice(one)}`
  })
  return heldCount > rows.length ? [...rows, `and ${heldCount - rows.length} older`] : rows
}

function unappliedLine({ agentId, name, run, work, check, products, isClosed }: UnappliedWork): string {
  const until = isClosed ? ' It is closed, so `dsh-fusion agents gc --force` gives this work up.' : ''
  const heldBack = (verdict: CheckState): string =>
    `${WORK.en.check[verdict]}. \`dsh-fusion agents result ${agentId} --run ${run}\` says why.`
  const steps = [
    work &&
      (check && check !== 'passed' ? heldBack(check) : `Run \`dsh-fusion agents apply ${agentId} --run ${run}\`.`),
    products && `No merge takes these, so move out what you need: ${products.join(', ')}.`,
  ].filter(Boolean)
  return `${agentId}  ${name}  ${WORK.en.state[work ?? 'copy']}\n  ${steps.join(' ')}${until}`
}

function spaceLines(work: WorkStatus | undefined): string[] {
  if (!work) return []
  if (!work.space) return ["Agents' files  still being measured"]
  const { checkpoints, copies } = work.space
  return checkpoints + copies > 0
    ? [`Agents' files  ${bytes(checkpoints)} of checkpoints, ${bytes(copies)} of copies`]
    : []
}

function addressLines({ connectorUrl, tunnel, oauth, grants, port, controlPort }: Status): string[] {
  return [
    tunnel?.id
      ? `Tunnel ID      ${tunnel.id}`
      : `Connector URL  ${connectorUrl ?? (tunnel ? 'none until the tunnel is up' : 'none. Run `dsh-fusion setup` to make one.')}`,
    ...(tunnel ? [`Tunnel         ${tunnel.kind}, ${tunnel.state}`] : []),
    `OAuth          ${oauth ? count(grants, 'grant') : 'off'}`,
    `Listeners      public 127.0.0.1:${port}, control 127.0.0.1:${controlPort}`,
  ]
}

function lines(report: StatusReport, now: number): string[] {
  const { supervisor, home } = report
  if (!report.running) {
    const next = supervisor ? `Its supervisor (process ${supervisor.pid}) will try again.` : 'Run `dsh-fusion start`.'
    return [`dsh-fusion is not running for ${home}. ${next}`]
  }
  const restarts = supervisor?.restarts ? `, ${count(supervisor.restarts, 'restart')}` : ''
  const watched = supervisor ? `supervised${restarts}` : 'no supervisor'
  const headline = `dsh-fusion ${report.version} is running: process ${report.pid}, up ${span(now - report.startedAt)}, ${watched}`
  if (!report.sameBuild) return [headline]
  const routes = report.routes.flatMap((route) => routeLines(route, now))
  const requests = some(report.open, ({ id, route, createdAt, waiting, state }) => {
    return `${id}  ${route}  ${span(now - createdAt)}\n  ${waiting?.message ?? state}`
  })
  return [
    headline,
    ...indent([
      ...addressLines(report),
      `State folder   ${home}`,
      ...spaceLines(report.work),
      ...callLines(report.totals),
    ]),
    ...section('Routes', routes),
    ...section('Waiting requests', requests),
    ...section('Held results', heldLines(report.agents, now)),
    ...section('Unapplied work', some(report.work?.unapplied ?? [], unappliedLine)),
  ]
}

export function statusText(report: StatusReport, now: number = Date.now()): string {
  return printable([...lines(report, now), ...section('Problems', report.problems)].join('\n'))
}
