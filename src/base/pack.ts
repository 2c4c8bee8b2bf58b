/** Splits a list, in order, into groups that weigh at most `limit`. A heavier item is a group by itself. */
export function pack<Item>(items: readonly Item[], limit: number, weightOf: (item: Item) => number): Item[][] {
  const groups: Item[][] = []
  let room = -1
  for (const item of items) {
    const weight = weightOf(item)
    if (weight > room) {
      groups.push([])
      room = limit
    }
    groups.at(-1)?.push(item)
    room -= weight
  }
  return groups
}
