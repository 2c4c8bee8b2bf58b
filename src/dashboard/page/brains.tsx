import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import type { BrainView, RouteView } from '../../contract/overview.ts'
import { api } from './api.ts'
import { compact, plural } from './format.ts'
import { Ago, Card, CopyMessage, More } from './parts.tsx'
import { Pill, type Tone } from './pill.tsx'
import { Action } from './question.tsx'

const FIRST_BRAINS = 4

const STATES: Record<BrainView['state'], { label: string; tone: Tone }> = {
  polling: { label: 'Polling', tone: 'good' },
  reading: { label: 'Reading', tone: 'busy' },
  thinking: { label: 'Thinking', tone: 'busy' },
  stalled: { label: 'Stalled', tone: 'warn' },
  resting: { label: 'Resting', tone: 'plain' },
  silent: { label: 'Silent', tone: 'plain' },
}

/** Those at work keep their places, so that rows do not swap under the pointer at every call. */
function inOrder(brains: BrainView[]): BrainView[] {
  const isAsleep = ({ state }: BrainView): boolean => STATES[state].tone === 'plain'
  return [
    ...brains.filter((brain) => !isAsleep(brain)).sort((a, b) => a.firstContact - b.firstContact),
    ...brains.filter(isAsleep).sort((a, b) => b.lastContact - a.lastContact),
  ]
}

function Brain({ brain, budget }: { brain: BrainView; budget: number }): JSX.Element {
  const { id, state, lastContact, contextUsed, decisions } = brain
  return (
    <li>
      <div class="line">
        <span class="mono strong">{id}</span>
        <Pill tone={STATES[state].tone}>{STATES[state].label}</Pill>
        <span class="grow" />
        <Action
          label="Retire"
          name={`Retire Brain ${id}`}
          confirm="Yes, retire"
          moot="The Brain has been retired meanwhile."
          consequence="Its request goes to another Brain, and its calls are turned away until you send that chat the starting message again."
          act={() => api('POST /dashboard/api/brains/:id/retire', { id })}
        />
      </div>
      <progress value={contextUsed} max={budget} aria-label={`Context used by Brain ${id}`} />
      <div class="line note">
        <span class="grow">{`${compact(contextUsed)} of ${compact(budget)} tokens · ${plural(decisions, 'decision')}`}</span>
        <Ago at={lastContact} />
      </div>
    </li>
  )
}

function Route({ route }: { route: RouteView }): JSX.Element {
  const [shown, setShown] = useState(FIRST_BRAINS)
  const { id, brains, chatBudget } = route
  return (
    <>
      <div class="group">
        <h3 class="clip grow">{id}</h3>
        <span>{brains.length === 0 ? 'no chat yet' : plural(brains.length, 'Brain')}</span>
      </div>
      <ul class="rows">
        {inOrder(brains)
          .slice(0, shown)
          .map((brain) => (
            <Brain key={brain.id} brain={brain} budget={chatBudget} />
          ))}
      </ul>
      {brains.length > shown && <More onClick={() => setShown(shown * 5)} />}
    </>
  )
}

export function Brains({ routes }: { routes: RouteView[] }): JSX.Element {
  return (
    <Card title="Brains" aside={routes.some(({ brains }) => brains.length > 0) && <CopyMessage />}>
      {routes.map((route) => (
        <Route key={route.id} route={route} />
      ))}
    </Card>
  )
}
