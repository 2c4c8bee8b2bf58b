import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { compact } from '../../src/cli/ui/format.ts'

test('a count is shortened as Intl would', async () => {
  const { format } = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 })
  const edges = [0, 999, 1000, 1049, 1050, 999_949, 999_950, 1_000_000, 999_949_999, 999_950_000, 999_950e6]
  const agrees = (amount) => compact(amount) === format(amount)
  expect(edges.filter((amount) => !agrees(amount))).toEqual([])
  await fc.assert(fc.property(fc.oneof(fc.nat(2e6), fc.nat(2e9), fc.integer({ min: 0, max: 9e14 })), agrees), {
    seed: 1,
  })
})
