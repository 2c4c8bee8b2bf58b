import type { ComponentChildren, JSX } from 'preact'
import { useState } from 'preact/hooks'
import type { DashboardState } from '../../contract/dashboard.ts'
import { Card, Copy, CopyMessage } from './parts.tsx'
import { Note } from './pill.tsx'

interface Check {
  title: string
  isDone: boolean
  /** Shown until it is done. */
  help: string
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
  const { connectorUrl, tunnel, routes, grants, oauth, staleConnector, totals } = status
  const hasBrain = routes.some(({ brains }) => brains.length > 0)
  const noAddress = 'ChatGPT reaches this machine through a tunnel. Run `dsh-fusion setup` to choose one.'
  return [
    {
      title: 'Public address',
      isDone: tunnel ? tunnel.state === 'up' : connectorUrl !== null || hasBrain,
      help: tunnel ? (tunnel.error ?? 'The tunnel is starting.') : noAddress,
      tools: connectorUrl && (
        <>
          <code class="field clip" title={connectorUrl}>
            {connectorUrl}
          </code>
          <Copy label="Copy URL" text={() => connectorUrl} />
        </>
      ),
    },
    {
      title: 'Connector in ChatGPT',
      isDone: staleConnector === null && (grants > 0 || hasBrain),
      help: oauth
        ? 'At chatgpt.com/plugins, add a custom MCP server with that URL and OAuth. Approve it with `ownerPassword` from config.json.'
        : 'OAuth is off, so your tunnel has to add `staticToken` from config.json as a bearer token.',
    },
    {
      title: 'Brain chat',
      isDone: hasBrain,
      help: 'Open a new chat, pick its model, turn the connector on, and send the starting message.',
      tools: <StartingMessage routes={routes.map(({ id }) => id)} />,
    },
    {
      title: 'First request from DSH',
      isDone: totals.decisions > 0 || latest !== null,
      help: 'In DSH, pick a model of the provider `fusion` and give it a task.',
    },
  ]
}

export function Connection({ checks }: { checks: Check[] }): JSX.Element {
  const done = checks.filter(({ isDone }) => isDone).length
  return (
    <Card title="Connection" aside={<span class="dim">{`${done} of ${checks.length} done`}</span>}>
      <ol class="checks">
        {checks.map(({ title, isDone, help, tools }, index) => (
          <li key={title}>
            <span class={isDone ? 'mark done' : 'mark'} role="img" aria-label={isDone ? 'Done' : 'To do'}>
              {isDone ? '' : index + 1}
            </span>
            <div class="grow">
              <h3>{title}</h3>
              {!isDone && <Note text={help} />}
              {tools && <div class="tools">{tools}</div>}
            </div>
          </li>
        ))}
      </ol>
    </Card>
  )
}
