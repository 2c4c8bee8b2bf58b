// A run's work on files: where it stands, and the buttons that take it back or bring it in.
import type { JSX } from 'preact'
import { useRef, useState } from 'preact/hooks'
import type { AgentView, Landed, WorkPlace, WorkStanding } from '../../contract/agents.ts'
import type { FileChoice } from '../../contract/dashboard.ts'
import { CHOICES, type Choice, type Landing, landingsFor } from '../../contract/landings.ts'
import { isAtWork, stateOf } from '../../contract/work-state.ts'
import { CHANGES } from '../words/changes.ts'
import { WorkPill } from './agents.tsx'
import { api } from './api.ts'
import { Diff } from './diff.tsx'
import { language } from './language.ts'
import { Note } from './pill.tsx'
import { Action } from './question.tsx'
import { Names, UndoFiles } from './undo-files.tsx'

const words = CHANGES[language]

/** A press of Undo, with the files that were ticked, or of Apply. */
interface Order {
  landing: Landing
  files?: FileChoice
}

/** An order that met conflicts, and so changed nothing. */
interface Clash {
  order: Order
  conflicts: string[]
  /** Where the work was at the time. Once it is elsewhere, these conflicts no longer apply. */
  place: WorkPlace
  /** The user has made a choice, and these files are left over. */
  hasChosen: boolean
}

/** An order that was carried out, with the conflicts that a choice settled. */
interface Done {
  landed: Landed
  settled: string[]
  /** What the page had heard of the work by then. */
  heard: WorkStanding
  /** The page has since heard that the work is where the order put it. */
  hasArrived?: boolean
}

/** Says what the user would not expect of an order that was carried out. */
function Outcome({ landed: { status, kept = [] }, settled }: Done): JSX.Element | null {
  const toCheck = settled.filter((name) => !kept.includes(name))
  if (status !== 'unchanged' && kept.length + toCheck.length === 0) return null
  return (
    <div class="banner warn" role="alert">
      {status === 'unchanged' && <p>{words.unchanged}</p>}
      {kept.length > 0 && (
        <>
          <p>{words.kept}</p>
          <Names of={kept} />
        </>
      )}
      {status !== 'unchanged' && toCheck.length > 0 && (
        <>
          <p>{words.settled}</p>
          <Names of={toCheck} />
        </>
      )}
    </div>
  )
}

export function Changes({ agent, work }: { agent: AgentView; work: WorkStanding }): JSX.Element {
  const { id, cwd } = agent
  const { run, place } = work
  const [clash, setClash] = useState<Clash>()
  const [done, setDone] = useState<Done>()
  // An order's reply comes before the drawer's next update, and the old button must not stand meanwhile.
  const latestPlace = (done?.heard === work && done.landed.place) || place
  const landings = isAtWork(agent) || work.expired ? [] : landingsFor(latestPlace)
  const heard = useRef(work)
  heard.current = work
  if (clash && (isAtWork(agent) || clash.place !== place)) setClash(undefined)
  // The outcome is no longer true once the work has moved again, as by the command line.
  const isThere = (done?.landed.place ?? place) === place
  if (done && isThere && !done.hasArrived) setDone({ ...done, hasArrived: true })
  if (done?.hasArrived && !isThere) setDone(undefined)

  const send = (order: Order, choice?: Choice): Promise<Landed> =>
    api('POST /dashboard/api/agents/:id/land', { id, input: { run, ...order, choice } })

  /** A choice holds only for the files that the user was shown. More may have come into conflict since. */
  async function land(order: Order, choice?: Choice): Promise<void> {
    const tried = await send(order)
    const seen = new Set(clash?.conflicts)
    const hasChosen = !!choice && tried.conflicts.length > 0 && tried.conflicts.every((file) => seen.has(file))
    const landed = hasChosen ? await send(order, choice) : tried
    const { conflicts } = landed
    setClash(conflicts.length > 0 ? { order, conflicts, place, hasChosen } : undefined)
    setDone(conflicts.length > 0 ? undefined : { landed, settled: tried.conflicts, heard: heard.current })
  }

  const title = run === agent.run ? words.title : words.titleOfRun(run)
  return (
    <section class="changes" aria-label={title}>
      <div class="line wraps">
        <h3>{title}</h3>
        <span class="grow" role="status">
          <WorkPill state={stateOf(work)} />
        </span>
        {landings.includes('undo') && (
          <Action<FileChoice>
            {...words.undo}
            name={words.undoName(run)}
            consequence={words.undoConsequence(cwd)}
            look="plain"
            form={(onChoose) => <UndoFiles id={id} work={work} onChoose={onChoose} />}
            act={(files) => land({ landing: 'undo', files })}
          />
        )}
        {landings.includes('apply') && (
          <Action
            {...words.apply}
            name={words.applyName(run)}
            consequence={words.applyConsequence(cwd)}
            look={place === 'copy' ? 'primary' : 'plain'}
            isRisky={false}
            act={() => land({ landing: 'apply' })}
          />
        )}
      </div>
      {clash && (
        <div class="banner warn" role="alert">
          <p>{words.conflicts(clash.conflicts.length)}</p>
          <Names of={clash.conflicts} />
          {clash.hasChosen && <p>{words.unsettled}</p>}
          <div class="tools">
            {CHOICES.map((choice) => (
              <Action
                key={choice}
                {...words.choice[choice]}
                look="plain"
                isRisky={choice === 'replace'}
                act={() => land(clash.order, choice)}
              />
            ))}
          </div>
        </div>
      )}
      {done && isThere && <Outcome {...done} />}
      {work.expired ? (
        <Note text={words.expired} />
      ) : (
        // A merge puts the work on top of what the folder has, and so can change its lines.
        <Diff key={String(place === 'copy')} id={id} run={run} version={JSON.stringify(work.files)} />
      )}
    </section>
  )
}
