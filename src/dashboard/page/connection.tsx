import type { ComponentChildren, JSX } from 'preact'
import { useState } from 'preact/hooks'
import { chatSteps, connectorSteps, entryOf } from '../../contract/chatgpt-steps.ts'
import type { DashboardState } from '../../contract/dashboard.ts'
import { CHATGPT_STEPS } from '../../contract/words/chatgpt-steps.ts'
import { language } from './language.ts'
import { Card, Copy, CopyMessage } from './parts.tsx'
import { Note } from './pill.tsx'

interface Check {
  title: string
  isDone: boolean
  /** Shown until it is done. */
  help: string[]
  /** Shown under it, once it is done too. */
  more?: { title: string; text: string }
  tools?: ComponentChildren
}

function StartingMessage({ routes }: { routes: string[] }): JSX.Element {
  const [picked, setPicked] = useState('')
  const route = routes.includes(picked) ? picked : routes[0]
  return (
    <>
      {routes.length > 1 && (
        <select aria-label="Route" value={route} onChange={(event) => setPicked(event.currentTarget.value)}>
          {routes.map((id) => (
            <option key={id}>{id}</option>
          ))}
        </select>
      )}
      <CopyMessage route={route} />
    </>
  )
}

export function checksOf({ status, latest }: DashboardState): Check[] {
  const { connectorUrl, tunnel, routes, grants, staleConnector, totals } = status
  const hasBrain = routes.some(({ brains }) => brains.length > 0)
  const address = tunnel?.id ?? connectorUrl
  const noAddress = 'ChatGPT reaches this machine through a tunnel. Run `dsh-fusion setup` to choose one.'
  return [
    {
      title: 'Public address',
      isDone: tunnel ? tunnel.state === 'up' : connectorUrl !== null || hasBrain,
      help: [tunnel ? (tunnel.error ?? 'The tunnel is starting.') : noAddress],
      tools: address && (
        <>
          <code class="field clip" title={address}>
            {address}
          </code>
          <Copy label={tunnel?.id ? 'Copy ID' : 'Copy URL'} text={() => address} />
        </>
      ),
    },
    {
      title: 'Connector in ChatGPT',
      isDone: staleConnector === null && (grants > 0 || hasBrain),
      help: connectorSteps(entryOf(status)),
      more: { title: 'After an upgrade', text: CHATGPT_STEPS[language].refreshTools },
    },
    {
      title: 'Brain chat',
      isDone: hasBrain,
      help: chatSteps(language),
      more: { title: 'Approvals', text: CHATGPT_STEPS[language].approvals },
      tools: <StartingMessage routes={routes.map(({ id }) => id)} />,
    },
    {
      title: 'First request from DSH',
      isDone: totals.decisions > 0 || latest !== null,
      help: ['In DSH, pick a model of the provider `fusion` and give it a task.'],
    },
  ]
}

export function Connection({ checks }: { checks: Check[] }): JSX.Element {
  const done = checks.filter(({ isDone }) => isDone).length
  return (
    <Card title="Connection" aside={<span class="dim">{`${done} of ${checks.length} done`}</span>}>
      <ol class="checks">
        {checks.map(({ title, isDone, help, more, tools }, index) => (
          <li key={title}>
            <span class={isDone ? 'mark done' : 'mark'} role="img" aria-label={isDone ? 'Done' : 'To do'}>
              {isDone ? '' : index + 1}
            </span>
            <div class="grow">
              <h3>{title}</h3>
              {!isDone && help.map((text) => <Note key={text} text={text} />)}
              {tools && <div class="tools">{tools}</div>}
              {more && (
                <details>
                  <summary class="note">{more.title}</summary>
                  <Note text={more.text} />
                </details>
              )}
            </div>
          </li>
        ))}
      </ol>
    </Card>
  )
}
