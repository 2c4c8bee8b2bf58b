import type { JSX } from 'preact'
import type { AgentStatus, AgentView } from '../../contract/agents.ts'
import { AGENTS } from '../../contract/words/agents.ts'
import { language } from './language.ts'
import { useIsLive } from './liveness.ts'
import { Ago, Card, Empty, More, type Queried } from './parts.tsx'
import { Pill, Prose, type Tone } from './pill.tsx'
import { MAX_ROWS } from './requests.tsx'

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

/** What a drawer is opened on. With no `run`, it follows the latest. */
export interface OpenedAgent {
  id: string
  name: string
  run?: number
}

export function isAtWork({ status }: Pick<AgentView, 'status'>): boolean {
  return status === 'running' || status === 'queued'
}

export function AgentPill({ agent }: { agent: Pick<AgentView, 'status'> }): JSX.Element {
  return (
    <Pill tone={TONES[agent.status]} settled={!isAtWork(agent)}>
      {words.status[agent.status]}
    </Pill>
  )
}

interface AgentsProps extends Queried {
  agents: AgentView[]
  onOpen(agent: OpenedAgent): void
}

export function Agents({ agents, query, setQuery, onOpen }: AgentsProps): JSX.Element {
  const isLive = useIsLive()
  // Those at work keep their places, although each step changes them.
  const rows = [
    ...agents.filter(isAtWork).sort((a, b) => a.createdAt - b.createdAt),
    ...agents.filter((agent) => !isAtWork(agent)),
  ].slice(0, query.agents)
  return (
    <Card title={words.title}>
      {agents.length === 0 && (
        <Empty>
          <Prose text={words.none} />
        </Empty>
      )}
      <ul class="rows">
        {rows.map((agent) => (
          <li key={agent.id} class="pointable">
            <div class="line">
              <button
                type="button"
                class="link clip covering"
                onClick={() => onOpen({ id: agent.id, name: agent.name })}
              >
                <bdi>{agent.name}</bdi>
              </button>
              <span class="grow" />
              <AgentPill agent={agent} />
            </div>
            <div class="line note">
              <bdi class="grow clip">{(isLive && agent.activity) || agent.cwd}</bdi>
              <Ago at={agent.updatedAt} />
            </div>
          </li>
        ))}
      </ul>
      {agents.length > query.agents && query.agents < MAX_ROWS && (
        <More onClick={() => setQuery({ ...query, agents: Math.min(MAX_ROWS, query.agents * 5) })} />
      )}
    </Card>
  )
}
