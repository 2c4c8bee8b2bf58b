import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import type { AgentStatus, AgentView, RunResult } from '../../contract/agents.ts'
import type { AgentDetail } from '../../contract/dashboard.ts'
import { api } from './api.ts'
import { useIsLive } from './liveness.ts'
import { useFollow } from './loaded.ts'
import { Ago, Card, Empty, Facts, Failure, Modal, More, type Queried, WhileLive } from './parts.tsx'
import { Pill, Prose, type Tone } from './pill.tsx'
import { Action } from './question.tsx'
import { MAX_ROWS } from './requests.tsx'

const STATUSES: Record<AgentStatus, [label: string, tone: Tone]> = {
  queued: ['Queued', 'plain'],
  running: ['Running', 'busy'],
  idle: ['Idle', 'plain'],
  completed: ['Completed', 'good'],
  interrupted: ['Interrupted', 'warn'],
  error: ['Error', 'bad'],
  context_exhausted: ['Out of context', 'bad'],
  limit_reached: ['Limit reached', 'warn'],
  closed: ['Closed', 'plain'],
}

function isAtWork({ status }: AgentView): boolean {
  return status === 'running' || status === 'queued'
}

function AgentPill({ agent }: { agent: AgentView }): JSX.Element {
  const [label, tone] = STATUSES[agent.status]
  return (
    <Pill tone={tone} settled={!isAtWork(agent)}>
      {label}
    </Pill>
  )
}

function Block({ title, text }: { title: string; text: string | undefined }): JSX.Element | null {
  if (!text) return null
  return (
    <>
      <h3>{title}</h3>
      <pre class="boxed">{text}</pre>
    </>
  )
}

function Result({ result }: { result: RunResult | null }): JSX.Element {
  const commands = result?.commands.map(({ command, exit_code }) => `[exit ${exit_code ?? '?'}] ${command}`)
  return (
    <>
      <Failure text={result?.error} />
      <Block title="Answer" text={result?.answer} />
      <Block title="Files changed" text={result?.files_changed.join('\n')} />
      <Block title="Conflicts" text={result?.conflicts?.join('\n')} />
      <Block title="Commands" text={commands?.join('\n')} />
      {result?.merged === false && (
        <p class="note">The run left this work in its copy, for `dsh-fusion agents apply`.</p>
      )}
      {result?.note && <p class="note">{result.note}</p>}
      {result?.full_result && <p class="note">This is shortened. All of it is in {result.full_result}</p>}
    </>
  )
}

function Detail({ agent, result }: AgentDetail): JSX.Element {
  const { id, activity, provider, model, effort } = agent
  const consequence = 'Its run ends now. What it has changed stays, and a follow-up continues from there.'
  const interrupt = (): Promise<unknown> => api('POST /dashboard/api/agents/:id/interrupt', { id })
  return (
    <>
      <div class="line">
        <AgentPill agent={agent} />
        <span class="grow clip dim">
          <WhileLive>{activity}</WhileLive>
        </span>
        {isAtWork(agent) && (
          <Action
            label="Interrupt"
            name="Interrupt this agent"
            confirm="Yes, interrupt"
            moot="Its run has ended meanwhile."
            consequence={consequence}
            act={interrupt}
          />
        )}
      </div>
      <Facts
        of={{
          Agent: id,
          Folder: agent.cwd,
          Model: [provider, model, effort].filter(Boolean).join(' / '),
          Permission: agent.permission,
          Run: agent.run,
          Started: new Date(agent.createdAt).toLocaleString(),
        }}
      />
      {!isAtWork(agent) && <Result result={result} />}
    </>
  )
}

function AgentDrawer({ opened, onClose }: { opened: AgentView; onClose(): void }): JSX.Element {
  const { value, error } = useFollow('GET /dashboard/api/agents/:id', opened.id)
  return (
    <Modal kind="drawer" title={(value?.agent ?? opened).name} onClose={onClose}>
      <Failure text={error} />
      {value && <Detail {...value} />}
    </Modal>
  )
}

export function Agents({ agents, query, setQuery }: Queried & { agents: AgentView[] }): JSX.Element {
  const [opened, setOpened] = useState<AgentView>()
  const isLive = useIsLive()
  // Those at work keep their places, although each step changes them.
  const rows = [
    ...agents.filter(isAtWork).sort((a, b) => a.createdAt - b.createdAt),
    ...agents.filter((agent) => !isAtWork(agent)),
  ].slice(0, query.agents)
  return (
    <Card title="Agents">
      {agents.length === 0 && (
        <Empty>
          <Prose text="Tasks handed to DSH by Codex, or by `dsh-fusion agents start`, appear here." />
        </Empty>
      )}
      <ul class="rows">
        {rows.map((agent) => (
          <li key={agent.id} class="pointable">
            <div class="line">
              <button type="button" class="link clip covering" onClick={() => setOpened(agent)}>
                {agent.name}
              </button>
              <span class="grow" />
              <AgentPill agent={agent} />
            </div>
            <div class="line note">
              <span class="grow clip">{(isLive && agent.activity) || agent.cwd}</span>
              <Ago at={agent.updatedAt} />
            </div>
          </li>
        ))}
      </ul>
      {agents.length > query.agents && query.agents < MAX_ROWS && (
        <More onClick={() => setQuery({ ...query, agents: Math.min(MAX_ROWS, query.agents * 5) })} />
      )}
      {opened && <AgentDrawer opened={opened} onClose={() => setOpened(undefined)} />}
    </Card>
  )
}
