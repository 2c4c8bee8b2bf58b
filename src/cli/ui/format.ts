export function count(amount: number, noun: string, nouns = `${noun}s`): string {
  return `${amount} ${amount === 1 ? noun : nouns}`
}

/** Each unit begins where the one below it would round up to 1000. */
const UNITS = [
  { from: 999_950e6, size: 1e12, unit: 'T' },
  { from: 999_950e3, size: 1e9, unit: 'B' },
  { from: 999_950, size: 1e6, unit: 'M' },
  { from: 1000, size: 1e3, unit: 'K' },
]

/** Such as 950, 12.3K or 4M. `Intl` writes the same, but loading its data would add a tenth to a command's time. */
export function compact(amount: number): string {
  const { size, unit } = UNITS.find(({ from }) => amount >= from) ?? { size: 1, unit: '' }
  return `${Math.round((10 * amount) / size) / 10}${unit}`
}

/** Such as `2026-01-31 09:05:00`, in this machine's time zone. Not by `Intl`, for the same reason. */
export function localTime(at: number): string {
  const shifted = new Date(at - new Date(at).getTimezoneOffset() * 60_000)
  return shifted.toISOString().slice(0, 19).replace('T', ' ')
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
