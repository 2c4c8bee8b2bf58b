// The entries of a delivery: all of them as they are where one page holds them, and otherwise what is needed most.
import { hashOf } from '../journal/block-keys.ts'
import type { Snapshots } from '../journal/snapshots.ts'
import type { Request } from '../queue/requests.ts'
import type { Change, Delta } from './delta.ts'
import { Files } from './folding/files.ts'
import { Choice, fill } from './folding/fill.ts'
import { needsOf } from './folding/needs.ts'
import { type Form, foldedLines, Wording } from './folding/wording.ts'
import { History, type Numbered } from './history.ts'
import { addNumbers, countNumbers, hasNumber, listNumbers, type Numbers, withoutNumbers } from './numbers.ts'
import { type Part, type Size, sizeOf } from './pages.ts'
import type { Base } from './state/held.ts'
import type { PlanInputs } from './state/reading.ts'

/** An earlier read of a file is looked for among this many entries, so that a step's cost does not grow with history. */
const RECENT = 300
/** What entering left folded goes into the spare room of at most so many requests, and takes at most a page in all. */
const CATCH_UP_REQUESTS = 3

export interface Entries extends Pick<Base, 'catchUp'> {
  parts: Part[]
  /** What was cut out of long entries, by their numbers. */
  gaps: Map<number, Part>
  /** The request's entries whose whole text the Brain lacks, once it has `parts`. */
  unseen: Numbers
  hasFolds: boolean
  /** Whether any entry comes that an earlier request left folded. */
  hasUnfolded: boolean
}

/** The changes that are the Brain's own last decision, with their places in it. It may hold one action twice. */
export function decidedAmong(changes: Change[], base: Base | null): Map<Change, number> {
  const decided = new Map<Change, number>()
  let next = 0
  for (const change of changes) {
    const index = base?.decision.indexOf(hashOf(change.block.hash), next) ?? -1
    if (index < 0) continue
    decided.set(change, index)
    next = index + 1
  }
  return decided
}

/** The Brain's last submit may be a reworded repeat, a summary or another session's, so a decision is named by its place. */
function ownForm(head: string, index: number, { numbers }: Base): Form {
  const place = `${index ? `action ${index}` : 'the text'} of your accepted decision after #${numbers.at(-1)?.[1]}`
  return { parts: [{ line: `${head}: ${place}` }] }
}

/** `room` is a page's. `frame` is what the delivery says beside its entries, and `notes` what it may have to add. */
export function entriesFor(
  snapshots: Snapshots,
  request: Request,
  inputs: PlanInputs,
  delta: Delta,
  { room, frame, notes }: { room: Size; frame: Part[]; notes: Record<'fold' | 'unfolded' | 'masks', Part> },
): Entries {
  const { changes, numbers } = delta
  const base = delta.full ? null : inputs.from
  const due = new Map(changes.map((change) => [change.number, change]))
  // Of a base that does not say, nothing is known to have been sent whole.
  const unseenBefore = withoutNumbers(base?.unseen ?? base?.numbers ?? [], [
    ...listNumbers(delta.withdrawn),
    ...due.keys(),
  ])
  const isOneOff = request.purpose === 'one-off'
  const canCatchUp = inputs.fold && unseenBefore.length > 0
  const catchUpBytes = canCatchUp ? (isOneOff ? inputs.pageBytes : (base?.catchUp ?? 0)) : 0

  function readerOf(history: History): { history: History; files: Files; wording: Wording } {
    const files = new Files(history, request.project)
    const prefixOf = ({ number }: Numbered): string => {
      const change = due.get(number)
      return change ? (change.replaces ? 'replaced: ' : '') : 'unfolded: '
    }
    return { history, files, wording: new Wording(history, files, prefixOf) }
  }
  const readFrom = (skip: number): History => History.read(snapshots, request.head, numbers, Math.max(0, skip))
  const readAll = (): History => History.of(snapshots, snapshots.wholeHistory(request.head, base?.head), numbers)
  const isWholeHistory = delta.full || catchUpBytes > 0 || changes.some(({ replaces }) => replaces)
  const first = readerOf(isWholeHistory && !delta.full ? readAll() : new History(snapshots, changes))

  const decided = [...decidedAmong(changes, base)]
  const own = new Map(
    decided.map(([change, index]) => [change.number, ownForm(first.wording.head(change), index, base as Base)]),
  )
  const asTheyAre = changes.map((change): [number, Form] => [
    change.number,
    own.get(change.number) ?? first.wording.whole(change),
  ])
  const hasMasks = frame.some(({ text }) => text?.masked) || first.history.entries.some(({ block }) => block.label.mask)
  const sure = [...frame, ...(hasMasks ? [notes.masks] : []), ...(catchUpBytes > 0 ? [notes.unfolded] : [])]
  let choice = new Choice(new Set(due.keys()), sizeOf(sure))
  const allFit = choice.send(asTheyAre, inputs.fold ? room : undefined)
  let caughtUp = 0
  if (!allFit || catchUpBytes > 0) {
    const { history, files, wording } = isWholeHistory
      ? first
      : readerOf(readFrom(countNumbers(numbers) - changes.length - RECENT))
    const needs = needsOf(history, files, { steps: request.done, asked: inputs.asked ?? [], isOneOff })
    needs.always.push(...history.entries.filter((_, position) => hasNumber(inputs.whole ?? [], position)))
    if (!allFit) {
      choice = new Choice(new Set(due.keys()), sizeOf([...sure, notes.fold]))
      choice.send([...own])
    }
    caughtUp = fill(choice, {
      wording,
      needs,
      page: room,
      holds: ({ number }) => !due.has(number) && !hasNumber(unseenBefore, number),
      actionOf: (entry) => history.actionOf(entry),
      catchUpBytes,
    })
  }

  const folded = addNumbers(
    [],
    [...due.keys()].filter((number) => choice.isFolded(number)),
  )
  const forms = [...choice.forms].sort(([a], [b]) => a - b)
  const lines = folded.flatMap((run) => foldedLines(run, choice.names))
  const placed = [
    ...forms.flatMap(([number, { parts }]) => parts.map((part): [number, Part] => [number, part])),
    ...lines,
  ]
  const partial = forms.flatMap(([number, { gap, isRelative }]) => (gap || isRelative ? number : []))
  const stillUnseen = listNumbers(withoutNumbers(unseenBefore, choice.forms.keys()))
  const catchUpLeft = catchUpBytes - Math.max(caughtUp, inputs.pageBytes / CATCH_UP_REQUESTS)
  return {
    parts: placed.sort(([a], [b]) => a - b).map(([, part]) => part),
    gaps: new Map(forms.flatMap(([number, { gap }]) => (gap ? [[number, gap] as const] : []))),
    unseen: addNumbers(
      [],
      [...stillUnseen, ...listNumbers(folded), ...partial].sort((a, b) => a - b),
    ),
    hasFolds: folded.length > 0,
    hasUnfolded: forms.some(([number]) => !due.has(number)),
    catchUp: folded.length > 0 ? inputs.pageBytes : Math.max(0, Math.floor(catchUpLeft)),
  }
}
