import { expect } from 'vitest'

const UNITS = { ms: 1, s: 1000, min: 60_000, B: 1, K: 1000, KB: 1000, M: 1e6, MB: 1e6 }
export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0)

/** Checks a figure such as "1 min 5 s" or "74.2K" against bounds, allowing only for its own last digit. */
export function expectShown(text, least, most = least) {
  const parts = [...text.replaceAll(',', '').matchAll(/(\d+(?:\.(\d+))?) ?(ms|min|s|KB|MB|B|K|M)?/g)]
  expect(parts, text).not.toEqual([])
  const value = sum(parts.map(([, number, , unit]) => number * (UNITS[unit] ?? 1)))
  const [, , decimals = '', unit] = parts.at(-1)
  const digit = unit ? UNITS[unit] / 10 ** decimals.length : 0
  expect(value, text).toBeGreaterThanOrEqual(least - digit)
  expect(value, text).toBeLessThanOrEqual(most + digit)
}
