import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { commentsOf } from '../../scripts/docs/comments.ts'
import { limitTable } from '../../scripts/docs/limits.ts'
import { PAGES, regenerate } from '../../scripts/docs/reference.ts'

test('the generated parts of the docs match the code', () => {
  expect(PAGES).toContainEqual(expect.stringMatching(/guides.chatgpt\.md$/))
  for (const page of PAGES) expect(readFileSync(page, 'utf8'), 'Run `npm run docs`.').toBe(regenerate(page))
})

test('a limit is given in its own unit', () => {
  const tables = limitTable('LIMITS') + limitTable('PUBLIC_LIMITS')
  for (const row of [
    '`snapshotBytes` | 64 MB',
    '`entries` | 100,000',
    '`checkMs` | 250 ms',
    '`loginSeconds` | 30 min',
    '`allGuesses` | 60 in 10 min',
  ]) {
    expect(tables).toContain(`| ${row} |`)
  }
})

test("a member with no comment is refused, and never gets another constant's", () => {
  expect(() => commentsOf('config/limits.ts', 'LIMITS')('loginSeconds')).toThrow('needs a doc comment')
})
