/** Both languages group digits alike. `Intl` writes the same, but loading its data would add a tenth to a command's time. */
export function whole(value: number): string {
  return String(Number(value.toFixed(3))).replace(/\d+/, (digits) => digits.replace(/\B(?=(\d{3})+$)/g, ','))
}

/** A count with its English noun. Chinese nouns have one form. */
export function plural(count: number, one: string, other = `${one}s`): string {
  return `${whole(count)} ${count === 1 ? one : other}`
}

const BYTE_UNITS = ['B', 'KB', 'MB', 'GB']

export function bytes(value: number): string {
  const power = BYTE_UNITS.findLastIndex((_, index) => index === 0 || value >= 1000 ** index)
  const scaled = value / 1000 ** power
  return `${scaled.toFixed(power > 0 && scaled < 100 ? 1 : 0)} ${BYTE_UNITS[power]}`
}
