import { expect, test } from 'vitest'
import { CountsAhead, MOST_AHEAD } from '../../src/gateway/counts-ahead.ts'

/** It takes each character for a token. */
function counting({ failures = 0 } = {}) {
  const asked: string[][] = []
  const counts = new CountsAhead(async (texts) => {
    if (asked.push(texts) <= failures) throw new Error('The token counter stopped.')
    return texts.map((text) => text.length)
  })
  return { asked, counts }
}

test('a piece that was foreseen is counted once, and one that masking has changed is counted anew', async () => {
  const { asked, counts } = counting()
  counts.foresee(['plain', 'password=hunter2'])
  expect(await counts.count(['password=[mask]', 'plain', 'new'])).toEqual([15, 5, 3])
  expect(asked).toEqual([
    ['plain', 'password=hunter2'],
    ['password=[mask]', 'new'],
  ])
})

test('nothing more is foreseen while the tokenizer is behind', async () => {
  const { asked, counts } = counting()
  counts.foresee(['x'.repeat(MOST_AHEAD)])
  counts.foresee(['too soon'])
  await counts.count([])
  counts.foresee(['in time'])
  expect(asked.slice(1)).toEqual([['in time']])
})

test('a count that failed ahead of time is tried again, and only a second failure is reported', async () => {
  const [once, twice] = [counting({ failures: 1 }), counting({ failures: 2 })]
  for (const { counts } of [once, twice]) counts.foresee(['text'])
  expect(await once.counts.count(['text'])).toEqual([4])
  await expect(twice.counts.count(['text'])).rejects.toThrow('stopped')
})
