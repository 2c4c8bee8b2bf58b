import * as fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { localTime } from '../../src/cli/ui/format.ts'
import { compact, whole } from '../../src/contract/words/numbers.ts'

test('a count is shortened as Intl would', async () => {
  const { format } = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 })
  const edges = [0, 999, 1000, 1049, 1050, 999_949, 999_950, 1_000_000, 999_949_999, 999_950_000, 999_950e6]
  const agrees = (amount) => compact(amount) === format(amount)
  expect(edges.filter((amount) => !agrees(amount))).toEqual([])
  await fc.assert(fc.property(fc.oneof(fc.nat(2e6), fc.nat(2e9), fc.integer({ min: 0, max: 9e14 })), agrees), {
    seed: 1,
  })
})

test('digits are grouped as Intl would', () => {
  for (const value of [0, 7, 999, 1000, -1234, 100_000, 1_234_567, 1234.5, 0.12345, Number.MAX_SAFE_INTEGER]) {
    expect(whole(value)).toBe(value.toLocaleString('en'))
  }
})

test.each(['UTC', 'Asia/Kathmandu', 'America/New_York'])('a time in %s is written as Intl would', (timeZone) => {
  vi.stubEnv('TZ', timeZone)
  // The middle two lie on either side of a change of New York's clocks.
  for (const at of ['2026-01-01T00:00:00Z', '2026-03-08T06:59:59Z', '2026-03-08T07:00:00Z', '2026-07-31T23:30:05Z']) {
    expect(localTime(Date.parse(at))).toBe(new Date(at).toLocaleString('sv', { timeZone }))
  }
})
