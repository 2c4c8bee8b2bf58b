// The daemon has one thread, which Brains share with work on files. So a loop over files gives way now and then.
import { setImmediate as nextTurnOfLoop } from 'node:timers/promises'

const SLICE_MS = 10
/** How many quick rounds go between two looks at the clock. */
const ROUNDS = 100
let gaveWayAt = 0

/** Await it in each round of a long loop. It costs next to nothing until the loop has had its slice of time. */
export async function giveWay(): Promise<void> {
  if (performance.now() - gaveWayAt < SLICE_MS) return
  // Work that an event began gets the first of these back before the loop has looked for other events.
  await nextTurnOfLoop()
  await nextTurnOfLoop()
  gaveWayAt = performance.now()
}

/** As `items.map(convert)`, for a list that may be long. */
export async function mapAtPace<Item, Value>(items: Iterable<Item>, convert: (item: Item) => Value): Promise<Value[]> {
  const values: Value[] = []
  for (const item of items) {
    if (values.push(convert(item)) % ROUNDS === 0) await giveWay()
  }
  return values
}
