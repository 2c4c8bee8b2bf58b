export interface Row {
  measure: string
  ours: string
  baseline?: string
  /** How much better ours is. */
  ratio?: string
  goal?: string
  met?: boolean
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] as number
}

export function figure(value: number, unit = ''): string {
  const digits = value >= 100 || Number.isInteger(value) ? 0 : 1
  return `${value.toLocaleString('en', { minimumFractionDigits: digits, maximumFractionDigits: digits })} ${unit}`.trim()
}

/** A measure where less is better, with the factor by which ours is to beat the baseline. */
export function versus(measure: string, unit: string, ours: number, baseline: number, factor?: number): Row {
  const goal = factor ? { goal: `${factor}x`, met: baseline / ours >= factor } : {}
  return {
    measure,
    ours: figure(ours, unit),
    baseline: figure(baseline, unit),
    ratio: `${(baseline / ours).toFixed(1)}x`,
    ...goal,
  }
}

export function under(measure: string, unit: string, ours: number, limit?: number): Row {
  return {
    measure,
    ours: figure(ours, unit),
    ...(limit && { goal: `under ${figure(limit, unit)}`, met: ours < limit }),
  }
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now()
  await work()
  return performance.now() - began
}

export async function medianOf(runs: number, work: () => Promise<unknown>): Promise<number> {
  const times: number[] = []
  while (times.length < runs) times.push(await timed(work))
  return median(times)
}
