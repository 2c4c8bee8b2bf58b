import { copyFileSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Journal } from '../../src/journal/journal.ts'
import { sessionOn } from '../support/asker.ts'
import { cli, makeHome, serve, tempFolder } from '../support/daemon.ts'
import { journalText } from '../support/disk.ts'

const CUTS = {
  'one byte': () => 1,
  'its header': () => 100,
  'one page': () => 1024,
  half: (size) => size / 2,
  'all but a page': (size) => size - 1024,
  'all but a byte': (size) => size - 1,
}

function addValues(journal, count) {
  journal.run(
    `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
     INSERT INTO access_values SELECT hex(randomblob(8)), hex(randomblob(1000)) FROM n`,
    count,
  )
}

/** A copy of the files as a crash would leave them. */
function crash(journal, folder = tempFolder()) {
  const path = join(folder, 'journal.sqlite')
  for (const suffix of ['', '-wal']) copyFileSync(journal.path + suffix, path + suffix)
  return path
}

/** A journal of 100 values, of which a crash has left a later change in the log. */
function crashed(folder = tempFolder()) {
  const journal = new Journal(join(tempFolder(), 'journal.sqlite'))
  addValues(journal, 100)
  journal.exec('PRAGMA wal_checkpoint(TRUNCATE)')
  journal.run('UPDATE totals SET calls = 1')
  const path = crash(journal, folder)
  journal.close()
  return path
}

async function journalCheck(home) {
  return JSON.parse((await cli(home, ['doctor', '--json'])).stdout).checks.find(({ id }) => id === 'journal')
}

test.for(Object.keys(CUTS))('a journal cut to %s is refused untouched, with or without a log', (name) => {
  for (const isClosed of [true, false]) {
    const folder = tempFolder()
    const path = crashed(folder)
    if (isClosed) new Journal(path).close()
    truncateSync(path, CUTS[name](statSync(path).size))
    const before = journalText(folder)
    expect(() => new Journal(path)).toThrow(/is damaged.*restore a backup/)
    expect(journalText(folder)).toBe(before)
  }
})

test('a log that is cut within its header is named, and the journal opens without it', () => {
  const path = crashed()
  truncateSync(`${path}-wal`, 1)
  expect(() => new Journal(path)).toThrow(/its log has been cut short.*delete .*-wal/)
  rmSync(`${path}-wal`)
  new Journal(path).close()
})

test('a crash in mid-checkpoint is no damage', () => {
  const journal = new Journal(join(tempFolder(), 'journal.sqlite'))
  journal.exec('PRAGMA wal_checkpoint(TRUNCATE)')
  const { size } = statSync(journal.path)
  addValues(journal, 100)
  const path = crash(journal)
  journal.close()
  writeFileSync(path, readFileSync(journal.path).subarray(0, size + 5000))
  const opened = new Journal(path)
  expect(opened.value('SELECT count(*) FROM access_values')).toBe(100)
  expect(opened.value('PRAGMA integrity_check')).toBe('ok')
  opened.close()
})

test.for(['one byte', 'half'])('`start` and `doctor` name a journal that is cut to %s', async (name) => {
  const home = makeHome()
  const path = crashed(home)
  truncateSync(path, CUTS[name](statSync(path).size))
  expect(await journalCheck(home)).toMatchObject({ status: 'fail', fix: expect.stringContaining('backup') })
  const started = await cli(home, ['start'])
  await cli(home, ['stop'])
  expect(started).toMatchObject({ code: 1, stderr: expect.stringContaining('has been cut short') })
})

test('a cut under a running daemon is reported, nothing more is acknowledged, and a restart does not hide it', async () => {
  const home = makeHome()
  const path = crashed(home)
  const daemon = await serve(home)
  truncateSync(path, statSync(path).size - 4096)
  expect((await daemon.control('GET', '/v1/status')).problems).toEqual([expect.stringContaining('is damaged')])
  expect(await sessionOn(daemon).ask().outcome).toMatchObject({ failure: { code: 'journal' } })
  expect(await journalCheck(home)).toMatchObject({ status: 'fail', message: expect.stringContaining('is damaged') })
  await daemon.stop()
  await expect(serve(home)).rejects.toThrow('has been cut short')
})
