import { attempt } from '../base/attempt.ts'
import type { Snapshots } from '../journal/snapshots.ts'
import type { BlockInfo } from '../journal/stored-block.ts'
import { listNumbers, type Numbers } from './numbers.ts'

/** An entry as a Brain knows it. `action` is the number of the action that a result answers. */
export interface Numbered {
  number: number
  block: BlockInfo
  action: number | undefined
}

/** The newest entries of a request, or all of them, with each action tied to its results. */
export class History {
  readonly snapshots: Snapshots
  /** Oldest first. */
  readonly entries: Numbered[]
  readonly #byNumber: Map<number, Numbered>
  readonly #byRole: Map<BlockInfo['label']['role'], Numbered[]>
  readonly #results: Map<number | undefined, Numbered[]>

  constructor(snapshots: Snapshots, entries: Numbered[]) {
    this.snapshots = snapshots
    this.entries = entries
    this.#byNumber = new Map(entries.map((entry) => [entry.number, entry]))
    this.#byRole = Map.groupBy(entries, ({ block }) => block.label.role)
    this.#results = Map.groupBy(entries, ({ action }) => action)
  }

  /** The entries after the first `skip`. `numbers` are those of all entries. */
  static read(snapshots: Snapshots, head: string | null, numbers: Numbers, skip = 0): History {
    return History.of(snapshots, snapshots.history(head, skip).entries, numbers, skip)
  }

  /** As `read`, for entries that have been read already. */
  static of(snapshots: Snapshots, blocks: BlockInfo[], numbers: Numbers, skip = 0): History {
    const all = listNumbers(numbers)
    const entries = blocks.map((block, index): Numbered => {
      const { back } = block.label
      return { number: all[skip + index] ?? 0, block, action: back === undefined ? back : all[skip + index - back] }
    })
    return new History(snapshots, entries)
  }

  withRole(role: BlockInfo['label']['role']): readonly Numbered[] {
    return this.#byRole.get(role) ?? []
  }

  /** The action that a result answers. An action is its own. */
  actionOf(entry: Numbered): Numbered | undefined {
    return entry.block.label.role === 'action' ? entry : this.#byNumber.get(entry.action ?? 0)
  }

  /** An action has several where its images are too large for one entry. */
  resultsOf({ number }: Numbered): Numbered[] {
    return this.#results.get(number) ?? []
  }

  text({ block }: Numbered): string {
    return this.snapshots.content(block.hash).body.toString()
  }

  argumentsOf(action: Numbered): Record<string, unknown> {
    return Object(attempt(() => JSON.parse(this.text(action))))
  }
}
