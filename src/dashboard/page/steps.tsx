import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import type { Step } from '../../contract/dashboard.ts'
import type { Totals } from '../../contract/overview.ts'
import { ago, bytes, duration, plural, shortId, whole } from './format.ts'
import { useNow } from './live.tsx'
import { Card, Empty } from './parts.tsx'

const SCALES = [0.1, 0.2, 0.5, 1, 2, 4, 10, 20, 30, 40, 60, 120, 240, 600, 1200, 3600].map((seconds) => seconds * 1000)

function percentile(steps: Step[], share: number): number {
  return steps.map(({ ms }) => ms).sort((a, b) => a - b)[Math.ceil(steps.length * share) - 1] ?? 0
}

function Stats({ steps, totals }: { steps: Step[]; totals: Totals }): JSX.Element {
  const { calls, wholeCalls, bytes: sent, wholeBytes } = totals
  const stats = [
    ['Decisions', whole(totals.decisions), `in ${plural(calls, 'tool call')}`],
    ['Median step', duration(percentile(steps, 0.5)), `95% within ${duration(percentile(steps, 0.95))}`],
    ['Calls saved', whole(Math.max(0, wholeCalls - calls)), `of ${whole(wholeCalls)} if sent whole`],
    ['Bytes saved', bytes(Math.max(0, wholeBytes - sent)), `of ${bytes(wholeBytes)} if sent whole`],
  ]
  return (
    <dl class="stats">
      {stats.map(([name, value, note]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd class="figure">{value}</dd>
          <dd class="note">{note}</dd>
        </div>
      ))}
    </dl>
  )
}

function Chart({ steps, onOpen }: { steps: Step[]; onOpen(id: string): void }): JSX.Element {
  const [pointed, setPointed] = useState<Step>()
  // One long wait for a wake would flatten every other bar, so the rare outlier is cut off and marked.
  const tall = Math.min(percentile(steps, 1), percentile(steps, 0.95) * 2)
  const top = SCALES.find((scale) => scale >= tall) ?? tall
  const now = useNow()
  const describe = ({ id, ms, at }: Step): string => `${shortId(id)} took ${duration(ms)}, ${ago(at, now)}`
  return (
    <figure class="chart">
      <div class="axis" aria-hidden="true">
        <span>{duration(top)}</span>
        <span>{duration(top / 2)}</span>
        <span>0</span>
      </div>
      <div class="bars" onPointerLeave={() => setPointed(undefined)}>
        {steps.map((step) => (
          // Each is a row of the table below too, so the keyboard skips them.
          <button
            key={step.id}
            type="button"
            tabIndex={-1}
            aria-label={describe(step)}
            onPointerEnter={() => setPointed(step)}
            onClick={() => onOpen(step.id)}
          >
            <span class={step.ms > top ? 'cut' : ''} style={{ height: `${Math.min(100, (step.ms / top) * 100)}%` }} />
          </button>
        ))}
      </div>
      <figcaption class="note">
        {pointed ? describe(pointed) : `Request to decision, last ${plural(steps.length, 'step')}`}
      </figcaption>
    </figure>
  )
}

export function Steps(props: { steps: Step[]; totals: Totals; onOpen(id: string): void }): JSX.Element {
  return (
    <Card title="Steps">
      {props.totals.decisions > 0 && <Stats {...props} />}
      {props.steps.length > 0 ? (
        <Chart {...props} />
      ) : (
        <Empty>Step times and savings appear with the first decision.</Empty>
      )}
    </Card>
  )
}
