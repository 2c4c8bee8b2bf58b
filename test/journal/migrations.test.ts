import { createHash } from 'node:crypto'
import { DatabaseSync } from 'node:sqlite'
import { expect, test } from 'vitest'
import { MIGRATIONS } from '../../src/journal/migrations.ts'

const sha256 = (text) => createHash('sha256').update(text).digest('hex')

// Both digests were taken from the build of 0.1.0. A failure means that migration 1 was edited: undo that, and add a migration.
test('migration 1 is the text that 0.1.0 released, and makes its schema', () => {
  expect(sha256(MIGRATIONS[0])).toBe('e2c1a679f1dbcb075e09e8b2085331998413a8c8d9fe685640fac24a54930a4a')
  const db = new DatabaseSync(':memory:')
  db.exec(MIGRATIONS[0])
  const schema = db.prepare('SELECT type, name, sql FROM sqlite_schema ORDER BY name').all()
  expect(sha256(JSON.stringify(schema))).toBe('a655686822c8c3094fa4fd29162fa8957ea97599fd053f522d88879282c33463')
})
