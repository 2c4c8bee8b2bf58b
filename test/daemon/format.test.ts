import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { compact } from '../../src/cli/ui/format.ts'

test('a count is shortened as Intl would', () => {
  const { format } = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 })
  const edges = [0, 999, 1000, 1049, 1050, 999_949, 999_950, 1_000_000]
  const amounts = [...edges, ...fc.sample(fc.nat(2_000_000), { seed: 1 }), ...fc.sample(fc.nat(9e8), { seed: 1 })]
  expect(amounts.map(compact)).toEqual(amounts.map(format))
})
