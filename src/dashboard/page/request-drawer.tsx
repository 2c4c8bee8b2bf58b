import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import type { RequestDetail, TimelineEvent } from '../../contract/overview.ts'
import { bytes, duration, plural, shortId } from './format.ts'
import { useFollow } from './loaded.ts'
import { Facts, Failure, Modal, WhileLive } from './parts.tsx'
import { Prose, type Tone } from './pill.tsx'
import { CancelRequest, RequestPill, Took } from './requests.tsx'
import { Snapshot } from './snapshot.tsx'

const EVENTS: Record<TimelineEvent['type'], [label: string, tone: Tone]> = {
  queued: ['Queued', 'plain'],
  claimed: ['Claimed', 'busy'],
  page: ['Page', 'busy'],
  repair: ['Repair', 'warn'],
  failover: ['Failover', 'warn'],
  released: ['Released', 'warn'],
  decided: ['Decided', 'good'],
  failed: ['Failed', 'bad'],
  cancelled: ['Cancelled', 'plain'],
}

function Timeline({ request: { timeline, createdAt } }: { request: RequestDetail }): JSX.Element {
  const [showsAll, setShowsAll] = useState(false)
  // Pages in a row become their last one, so that a repair or a failover is not lost among them.
  const short = timeline.filter(({ type }, index) => type !== 'page' || timeline[index + 1]?.type !== 'page')
  return (
    <>
      <div class="line">
        <h3 class="grow">Timeline</h3>
        {short.length < timeline.length && (
          <button type="button" aria-expanded={showsAll} onClick={() => setShowsAll(!showsAll)}>
            {showsAll ? 'Fold pages' : 'Show every page'}
          </button>
        )}
      </div>
      <ol class="timeline" aria-label="Timeline">
        {(showsAll ? timeline : short).map(({ at, type, brain, detail }, index) => (
          <li key={index} class={EVENTS[type][1]}>
            <span class="grow">
              <span class="strong">{EVENTS[type][0]}</span> <span class="dim">{detail}</span>
            </span>
            {brain && <span class="mono dim">{brain}</span>}
            <span class="number dim">+{duration(at - createdAt)}</span>
          </li>
        ))}
      </ol>
    </>
  )
}

function Detail({ request }: { request: RequestDetail }): JSX.Element {
  const [showsText, setShowsText] = useState(false)
  const { id, waiting, failure } = request
  return (
    <>
      <div class="line">
        <RequestPill request={request} />
        <span class="grow dim">
          <WhileLive>{waiting && <Prose text={waiting.message} />}</WhileLive>
        </span>
        {waiting && <CancelRequest id={id} />}
      </div>
      {request.state === 'failed' && <Failure text={failure?.message} />}
      <Facts
        of={{
          Route: request.route,
          [request.purpose === 'step' ? 'Session' : 'One-off call of session']: request.session,
          Asked: new Date(request.createdAt).toLocaleString(),
          Time: <Took request={request} />,
          Size: `${plural(request.entries, 'entry', 'entries')}, ${plural(request.tokens, 'token')}, ${bytes(request.bytes)}`,
          Sent: `${bytes(request.sentBytes)} in ${plural(request.pages, 'page')}`,
        }}
      />
      <Timeline request={request} />
      <div class="line">
        <h3 class="grow">Snapshot</h3>
        <button type="button" aria-expanded={showsText} onClick={() => setShowsText(!showsText)}>
          {showsText ? 'Hide text' : 'Show text'}
        </button>
      </div>
      {showsText ? (
        <Snapshot id={id} version={request.state === 'decided'} />
      ) : (
        <p class="note">It holds your prompts and source code, so it is loaded only when you ask.</p>
      )}
    </>
  )
}

interface DrawerProps {
  id: string
  onClose(): void
}

export function RequestDrawer({ id, onClose }: DrawerProps): JSX.Element {
  const { value, error } = useFollow('GET /dashboard/api/requests/:id', id)
  return (
    <Modal kind="drawer" title={`Request ${shortId(id)}`} onClose={onClose}>
      <Failure text={error} />
      {value && <Detail request={value} />}
    </Modal>
  )
}
