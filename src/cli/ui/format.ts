export function count(amount: number, noun: string, nouns = `${noun}s`): string {
  return `${amount} ${amount === 1 ? noun : nouns}`
}

const UNITS = [
  [999_950e6, 1e12, 'T'],
  [999_950e3, 1e9, 'B'],
  [999_950, 1e6, 'M'],
  [1000, 1e3, 'K'],
] as const

/** Such as 950, 12.3K or 4M. `Intl` would add a tenth to the time of a command. */
export function compact(amount: number): string {
  const [, size, unit] = UNITS.find(([from]) => amount >= from) ?? [0, 1, '']
  return `${Math.round((10 * amount) / size) / 10}${unit}`
}

export function span(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000))
  if (seconds < 120) return `${seconds} s`
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`
  return seconds < 172_800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`
}

export function table(rows: string[][]): string {
  const widths = rows[0]?.map((_, column) => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0))
  const line = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths?.[column] ?? 0)).join('  ')
  return rows.map((row) => line(row).trimEnd()).join('\n')
}
