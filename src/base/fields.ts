// Checks JSON from another process of ours without zod, which would slow each command and swell the supervisor.

type Types = { string: string; number: number; boolean: boolean }
type Shape = Record<string, keyof Types>
export type Fields<Of extends Shape> = { -readonly [Name in keyof Of]: Types[Of[Name]] }

/** Throws unless `text` is a JSON object with the fields of `shape`. It may have others. */
export function parseFields<Of extends Shape>(text: string, shape: Of): Fields<Of> & Record<string, unknown> {
  const value = JSON.parse(text)
  const wrong = Object.keys(shape).find((name) => typeof value?.[name] !== shape[name])
  if (wrong) throw new TypeError(`${wrong} is not a ${shape[wrong]}.`)
  return value
}
