/** Ascending entry numbers, as inclusive ranges. A long history is still a range or two. */
export type Numbers = [from: number, to: number][]

export function addNumbers(numbers: Numbers, added: Iterable<number>): Numbers {
  const ranges: Numbers = numbers.map(([from, to]) => [from, to])
  for (const number of added) {
    const last = ranges.at(-1)
    if (last?.[1] === number - 1) last[1] = number
    else ranges.push([number, number])
  }
  return ranges
}

export function listNumbers(numbers: Numbers): number[] {
  const listed: number[] = []
  for (const [from, to] of numbers) for (let number = from; number <= to; number++) listed.push(number)
  return listed
}

export function countNumbers(numbers: Numbers): number {
  return numbers.reduce((count, [from, to]) => count + to - from + 1, 0)
}

export function numberAt(numbers: Numbers, position: number): number | undefined {
  let left = position
  for (const [from, to] of numbers) {
    if (left >= 0 && left <= to - from) return from + left
    left -= to - from + 1
  }
  return undefined
}

export function hasNumber(numbers: Numbers, number: number): boolean {
  return numbers.some(([from, to]) => number >= from && number <= to)
}

export function withoutNumbers(numbers: Numbers, removed: Iterable<number>): Numbers {
  const gone = new Set(removed)
  return addNumbers(
    [],
    listNumbers(numbers).filter((number) => !gone.has(number)),
  )
}

/** Such as `#5` or `#8-#12`. */
export function rangeText([from, to]: Numbers[number]): string {
  return to > from ? `#${from}-#${to}` : `#${from}`
}
