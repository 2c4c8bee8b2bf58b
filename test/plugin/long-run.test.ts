import { expect, test } from 'vitest'
import { longRun, PAGE, tokensOf } from '../kit/dsh/long-run.ts'
import { tempFolder } from '../support/daemon.ts'

function expectWithinLimits(replies) {
  for (const { text } of replies) {
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(PAGE.bytes)
    expect(tokensOf(text)).toBeLessThanOrEqual(PAGE.tokens)
  }
}

test('45 steps over a real source tree cost at most 1.1 times the floor', async () => {
  const { results, calls, snapshots, replies, cost, floor } = await longRun(tempFolder())
  expect(results).toMatchObject([{ code: 0, stdout: 'The notes are in NOTES.md.\n' }])
  expect(snapshots).toHaveLength(45)
  expect(cost.calls).toBeLessThanOrEqual(1.1 * floor.calls)
  expect(cost.bytes).toBeLessThanOrEqual(1.1 * floor.bytes)
  expectWithinLimits(replies)

  const { system, entries } = snapshots.at(-1)
  const [sentSystem, _catalog, ...sent] = calls.flatMap(({ fresh }) => fresh)
  expect(entries.filter(({ failed }) => failed)).toEqual([])
  expect(system).toBe(sentSystem)
  expect(entries.filter(({ role }) => role !== 'action').map(({ text }) => text)).toEqual(sent)
})

test('pruning and compaction in a small window cost a bounded resend', async () => {
  const { results, calls, snapshots, replies, cost, floor } = await longRun(tempFolder(), {
    route: { contextWindow: 40_000 },
  })
  expect(results).toMatchObject([{ code: 0 }])
  const compactions = calls.filter(({ purpose }) => purpose === 'compaction').length
  expect(compactions).toBeGreaterThan(0)
  expect(compactions).toBeLessThan(6)
  expect(snapshots).toHaveLength(45 + compactions)
  expect(replies.some(({ body }) => /#\d+ replaced: result/.test(body))).toBe(true)
  expect(cost.bytes).toBeLessThanOrEqual(2 * floor.bytes)
  expectWithinLimits(replies)
})
