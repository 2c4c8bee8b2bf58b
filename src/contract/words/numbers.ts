/** Both languages group digits alike. */
export function whole(value: number): string {
  return value.toLocaleString('en')
}

/** A count with its English noun. Chinese nouns have one form. */
export function plural(count: number, one: string, other = `${one}s`): string {
  return `${whole(count)} ${count === 1 ? one : other}`
}
