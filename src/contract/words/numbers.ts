// `Intl` writes these numbers the same way, but loading its data would add a tenth to a command's time.

/** Both languages group digits alike. */
export function whole(value: number): string {
  const rounded = Number.isInteger(value) ? value : Math.round(value * 1000) / 1000
  return String(rounded).replace(/\d+/, (digits) => digits.replace(/\B(?=(\d{3})+$)/g, ','))
}

/** A count with its English noun. Chinese nouns have one form. */
export function plural(count: number, one: string, other = `${one}s`): string {
  return `${whole(count)} ${count === 1 ? one : other}`
}

/** Each unit begins where the one below it would round up to 1000. */
const UNITS = [
  { from: 999_950e6, size: 1e12, unit: 'T' },
  { from: 999_950e3, size: 1e9, unit: 'B' },
  { from: 999_950, size: 1e6, unit: 'M' },
  { from: 1000, size: 1e3, unit: 'K' },
]

/** Such as 950, 12.3K or 4M. Chinese too counts tokens in K and M, as model makers do, and not in 万. */
export function compact(amount: number): string {
  const { size, unit } = UNITS.find(({ from }) => amount >= from) ?? { size: 1, unit: '' }
  return `${Math.round((10 * amount) / size) / 10}${unit}`
}

const BYTE_UNITS = ['B', 'KB', 'MB', 'GB']

export function bytes(value: number): string {
  const power = BYTE_UNITS.findLastIndex((_, index) => index === 0 || value >= 1000 ** index)
  const scaled = value / 1000 ** power
  return `${scaled.toFixed(power > 0 && scaled < 100 ? 1 : 0)} ${BYTE_UNITS[power]}`
}
