import type { JSX } from 'preact'
import type { RequestView } from '../../contract/overview.ts'
import { api } from './api.ts'
import { bytes, compact, duration, shortId } from './format.ts'
import { REASONS } from './headline.ts'
import { Ago, Card, Empty, More, type Queried, Since } from './parts.tsx'
import { Pill } from './pill.tsx'
import { Action } from './question.tsx'

const KINDS = { final: 'Answer', action_proposal: 'Action', readonly_batch: 'Reads' }
const FILTERS = { All: undefined, Failed: 'failed', Cancelled: 'cancelled' } as const
export const MAX_ROWS = 1000

export function RequestPill({ request: { state, waiting, kind } }: { request: RequestView }): JSX.Element {
  if (waiting) return <Pill tone={REASONS[waiting.reason].tone}>{REASONS[waiting.reason].label}</Pill>
  if (kind)
    return (
      <Pill tone="good" settled>
        {KINDS[kind]}
      </Pill>
    )
  return state === 'failed' ? (
    <Pill tone="bad" settled>
      Failed
    </Pill>
  ) : (
    <Pill tone="plain" settled>
      Cancelled
    </Pill>
  )
}

export function Took({ request: { createdAt, endedAt } }: { request: RequestView }): JSX.Element {
  return endedAt === null ? <Since at={createdAt} /> : <span>{duration(endedAt - createdAt)}</span>
}

export function CancelRequest({ id }: { id: string }): JSX.Element {
  const consequence = 'The DSH step that waits for it ends with an error, and a late answer from ChatGPT is dropped.'
  const cancel = (): Promise<unknown> => api('POST /dashboard/api/requests/:id/cancel', { id })
  return (
    <Action
      label="Cancel"
      name={`Cancel request ${shortId(id)}`}
      confirm="Yes, cancel"
      consequence={consequence}
      moot="The request has ended meanwhile."
      act={cancel}
    />
  )
}

interface RequestsProps extends Queried {
  requests: RequestView[]
  onOpen(id: string): void
}

export function Requests({ requests, query, setQuery, onOpen }: RequestsProps): JSX.Element {
  const filters = (
    <div class="segments">
      {Object.entries(FILTERS).map(([name, state]) => (
        <button
          key={name}
          type="button"
          aria-pressed={query.state === state}
          onClick={() => setQuery({ ...query, state })}
        >
          {name}
        </button>
      ))}
    </div>
  )
  return (
    <Card title="Requests" aside={(requests.length > 0 || query.state) && filters}>
      {requests.length === 0 ? (
        <Empty>{query.state ? `No ${query.state} requests.` : 'Each model call that DSH makes appears here.'}</Empty>
      ) : (
        <table>
          <thead>
            <tr>
              <th>Request</th>
              <th>State</th>
              <th class="wide">Route</th>
              <th class="number wide">Tokens</th>
              <th class="number wide">Sent</th>
              <th class="number">Time</th>
              <th class="number">Asked</th>
            </tr>
          </thead>
          <tbody>
            {requests.slice(0, query.requests).map((request) => (
              <tr key={request.id}>
                <td>
                  <button type="button" class="link mono covering" onClick={() => onOpen(request.id)}>
                    {shortId(request.id)}
                  </button>
                </td>
                <td>
                  <RequestPill request={request} />
                  {request.attempts > 1 && <span class="note wide"> {request.attempts} claims</span>}
                </td>
                <td class="wide clip dim">{request.route}</td>
                <td class="number wide">{compact(request.tokens)}</td>
                <td class="number wide">{request.pages > 0 ? bytes(request.sentBytes) : '–'}</td>
                <td class="number">
                  <Took request={request} />
                </td>
                <td class="number dim">
                  <Ago at={request.createdAt} />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
      {requests.length > query.requests && query.requests < MAX_ROWS && (
        <More onClick={() => setQuery({ ...query, requests: Math.min(MAX_ROWS, query.requests * 5) })} />
      )}
    </Card>
  )
}
