import type { JSX } from 'preact'
import type { AgentStatus, AgentView, WorkState } from '../../contract/agents.ts'
import type { DashboardState } from '../../contract/dashboard.ts'
import type { AgentList, AgentRow } from '../../contract/dashboard-agents.ts'
import { WORK } from '../../contract/words/work.ts'
import { isAtWork } from '../../contract/work-state.ts'
import { AGENTS } from '../words/agents.ts'
import { CheckPill } from './check.tsx'
import { type Headline, headlineOf } from './headline.ts'
import { language } from './language.ts'
import { useIsLive } from './liveness.ts'
import { Ago, Card, Empty, MAX_ROWS, More, type Queried } from './parts.tsx'
import { Pill, Prose, type Tone } from './pill.tsx'
import { projectName } from './project-name.ts'

const words = AGENTS[language]

const TONES: Record<AgentStatus, Tone> = {
  queued: 'plain',
  running: 'busy',
  idle: 'plain',
  completed: 'good',
  interrupted: 'warn',
  error: 'bad',
  context_exhausted: 'bad',
  limit_reached: 'warn',
  closed: 'plain',
}

const WORK_TONES: Record<WorkState, Tone> = {
  folder: 'good',
  copy: 'warn',
  conflict: 'bad',
  overwrote: 'bad',
  marked: 'warn',
  partly_applied: 'warn',
  undone: 'plain',
  partly_undone: 'warn',
  joined: 'plain',
  dropped: 'plain',
}

/** What a drawer is opened on. With no `run`, it follows the latest. */
export interface OpenedAgent {
  id: string
  name: string
  run?: number
}

/** What the top of the page would say if this agent's model call were the only one that waits. */
export function waitOf({ waitsFor }: AgentView, state: DashboardState): Headline | undefined {
  const open = state.open.filter(
    ({ route, waiting }) => route === waitsFor?.route && waiting?.reason === waitsFor.reason,
  )
  return open.length > 0 ? headlineOf({ ...state, open }) : undefined
}

/** What the agent is doing. Where `activity` is a sentence of ours, in English, the page has its own words instead. */
function stepOf({ activity, waitsFor, check, step }: AgentRow): string | null {
  if (waitsFor || !activity) return null
  if (step?.stage) return words.check.stage[step.stage]
  if (step?.waits_for) return words.waitsFor[step.waits_for]
  return check === 'checking' ? null : activity
}

export function AgentPill({ agent, wait }: { agent: Pick<AgentView, 'status'>; wait?: Headline }): JSX.Element {
  // Most steps begin with a short wait that needs nobody. Showing those would make the pill flicker.
  if (wait && wait.tone !== 'busy') return <Pill tone="warn">{words.waitsForChat}</Pill>
  return (
    <Pill tone={TONES[agent.status]} settled={!isAtWork(agent)}>
      {words.status[agent.status]}
    </Pill>
  )
}

export function WorkPill({ state }: { state: WorkState }): JSX.Element {
  return <Pill tone={WORK_TONES[state]}>{WORK[language].state[state]}</Pill>
}

interface AgentsProps extends Queried {
  state: DashboardState
  onOpen(agent: OpenedAgent): void
}

interface RowProps {
  agent: AgentRow
  project: string
  wait: Headline | undefined
  onOpen(agent: OpenedAgent): void
}

function Row({ agent, project, wait, onOpen }: RowProps): JSX.Element {
  const { id, name, updatedAt, step, queued, work, check } = agent
  const isLive = useIsLive()
  return (
    <li class="pointable">
      <div class="line">
        <button type="button" class="link clip covering" onClick={() => onOpen({ id, name })}>
          <bdi>{name}</bdi>
        </button>
        <span class="grow" />
        <AgentPill agent={agent} wait={wait} />
      </div>
      <div class="line note wraps">
        {isLive && wait ? (
          <span class="grow clip">
            <Prose text={wait.text} />
          </span>
        ) : (
          <bdi class="grow clip">{(isLive && stepOf(agent)) || project}</bdi>
        )}
        {isLive && queued > 0 && <Pill tone="plain">{words.queuedCount(queued)}</Pill>}
        {check && (isLive || check !== 'checking') && <CheckPill state={check} />}
        {work && work !== 'folder' && <WorkPill state={work} />}
        <Ago at={step?.at ?? updatedAt} />
      </div>
    </li>
  )
}

function Count({ total, atWork }: Omit<AgentList, 'rows'>): JSX.Element {
  return <span class="note">{useIsLive() && atWork > 0 ? words.countAtWork(total, atWork) : words.count(total)}</span>
}

export function Agents({ state, query, setQuery, onOpen }: AgentsProps): JSX.Element {
  const { rows: agents, total, atWork } = state.agents
  // Agents at work keep their order, although each step updates them.
  const rows = [
    ...agents.filter(isAtWork).sort((a, b) => a.createdAt - b.createdAt),
    ...agents.filter((agent) => !isAtWork(agent)),
  ]
  const folders = [...new Set([...state.sessions.projects, ...agents.map(({ cwd }) => cwd)])]
  return (
    <Card title={words.title} aside={total > 0 && <Count total={total} atWork={atWork} />}>
      {agents.length === 0 && (
        <Empty>
          <Prose text={words.none} />
        </Empty>
      )}
      <ul class="rows">
        {rows.map((agent) => (
          <Row
            key={agent.id}
            agent={agent}
            project={projectName(agent.cwd, folders)}
            wait={waitOf(agent, state)}
            onOpen={onOpen}
          />
        ))}
      </ul>
      {total > agents.length && query.agents < MAX_ROWS && (
        <More onClick={() => setQuery({ agents: Math.min(MAX_ROWS, agents.length * 5) })} />
      )}
    </Card>
  )
}
