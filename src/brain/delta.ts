import type { Snapshots } from '../journal/snapshots.ts'
import type { BlockInfo } from '../journal/stored-block.ts'
import type { Numbered } from './history.ts'
import { addNumbers, countNumbers, listNumbers, type Numbers, numberAt } from './numbers.ts'
import type { Base } from './state/held.ts'

/** One entry to send. */
export interface Change extends Numbered {
  replaces: boolean
}

/** What turns the entries that a Brain holds into a snapshot's. Entries stand in the order of their numbers. */
export interface Delta {
  /** Nothing that the Brain holds is used. */
  full: boolean
  withdrawn: Numbers
  changes: Change[]
  numbers: Numbers
  next: number
}

function actionOf(numbers: Numbers, position: number, { label }: BlockInfo): number | undefined {
  return label.back === undefined ? undefined : numberAt(numbers, position - label.back)
}

function append(base: Pick<Base, 'numbers' | 'next'>, entries: BlockInfo[]): Delta {
  const held = countNumbers(base.numbers)
  const numbers = addNumbers(
    base.numbers,
    entries.map((_, index) => base.next + index),
  )
  const changes = entries.map((block, index) => ({
    number: base.next + index,
    block,
    replaces: false,
    action: actionOf(numbers, held + index, block),
  }))
  return { full: held === 0, withdrawn: [], changes, numbers, next: base.next + entries.length }
}

/**
 * For each new entry up to the last one that the old list has too, the old position whose number it takes.
 * Entries that stand once in the old list are the anchors. The others take the positions just before the next anchor,
 * as a summary does for what it replaces, or after the last anchor the positions that follow it.
 */
function align(old: BlockInfo[], entries: BlockInfo[]): number[] {
  const onlyAt = new Map<string, number>()
  for (const [position, { hash }] of old.entries()) onlyAt.set(hash, onlyAt.has(hash) ? -1 : position)
  const positions: number[] = []
  const nearest = (index: number): number => (positions.at(-1) ?? -1) + 1 + index - positions.length
  const anchor = (index: number, at: number): void => {
    for (let position = at - (index - positions.length); position <= at; position++) positions.push(position)
  }
  for (const [index, { hash }] of entries.entries()) {
    const at = onlyAt.get(hash) ?? -1
    if (at >= nearest(index)) anchor(index, at)
  }
  for (let index = positions.length; index < entries.length; index++) {
    if (old[nearest(index)]?.hash === entries[index]?.hash) anchor(index, nearest(index))
  }
  return positions
}

function rewrite(base: Base, old: BlockInfo[], entries: BlockInfo[]): Delta | undefined {
  const positions = align(old, entries)
  if (positions.length === 0) return undefined
  const oldNumbers = listNumbers(base.numbers)
  const taken = positions.map((position) => oldNumbers[position] as number)
  const tail = append({ numbers: addNumbers([], taken), next: base.next }, entries.slice(positions.length))
  const replaced = positions.flatMap((position, index): Change[] => {
    const block = entries[index] as BlockInfo
    const { back } = block.label
    const action = back === undefined ? undefined : taken[index - back]
    const same = old[position]?.hash === block.hash && (back === undefined || action === oldNumbers[position - back])
    return same ? [] : [{ number: taken[index] as number, block, replaces: true, action }]
  })
  const kept = new Set(taken)
  const withdrawn = addNumbers(
    [],
    oldNumbers.filter((number) => !kept.has(number)),
  )
  return { ...tail, withdrawn, changes: [...replaced, ...tail.changes] }
}

/** A history that only grew costs its new entries. One that was pruned or compacted is compared by hash. */
export function deltaOf(snapshots: Snapshots, base: Base | null, head: string | null): Delta {
  const fromNothing = (entries: BlockInfo[]): Delta => append({ numbers: [], next: 1 }, entries)
  if (!base) return fromNothing(snapshots.wholeHistory(head))
  const newest = snapshots.history(head, countNumbers(base.numbers))
  if (newest.after === base.head) return append(base, newest.entries)
  const entries = snapshots.wholeHistory(head)
  return rewrite(base, snapshots.history(base.head).entries, entries) ?? fromNothing(entries)
}
