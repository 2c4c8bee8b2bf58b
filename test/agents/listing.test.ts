import { chmodSync, mkdirSync, renameSync, rmSync, statSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { Folders } from '../../src/agents/workspace/folders.ts'
import { stampOf } from '../../src/agents/workspace/stamps.ts'
import { systemClock } from '../../src/base/clock.ts'
import { Journal } from '../../src/journal/journal.ts'
import { writeFiles } from '../kit/files.ts'
import { tempFolder } from '../support/daemon.ts'

const FILES = { 'a.txt': 'a', 'src/b.txt': 'b', 'src/deep/c.txt': 'c', 'node_modules/p/index.js': '' }

const newFolders = () =>
  new Folders({ home: tempFolder(), journal: new Journal(':memory:'), clock: systemClock, log: console })

/** A project whose checkpoints have got to where git is no longer asked, if its disk allows that. */
async function settledProject() {
  const root = writeFiles(tempFolder(), FILES)
  mkdirSync(join(root, 'empty'))
  const { checkpoints, git } = newFolders()
  const written = Date.now()
  await checkpoints.take(root)
  await vi.waitUntil(() => Date.now() > written + 60)
  await checkpoints.take(root)
  const run = vi.spyOn(git, 'run')
  return {
    root,
    checkpoints,
    listings: () => run.mock.calls.map(([args]) => args[0]).filter((name) => /-files$/.test(name ?? '')),
  }
}

test('git is not asked about a folder that is as it was, nor for new files after an edit in place', async ({
  skip,
}) => {
  const { root, checkpoints, listings } = await settledProject()
  if (!(await stampOf(root, ['']))) skip('This disk has no stamps.')
  await checkpoints.take(root)
  expect(listings()).toEqual([])
  writeFileSync(join(root, 'src/b.txt'), 'edited')
  await checkpoints.take(root)
  expect(listings()).toEqual(['diff-files'])
})

test('what has just changed has no stamp, since a second change might get the same time', async () => {
  const root = writeFiles(tempFolder(), FILES)
  const now = vi.spyOn(Date, 'now').mockReturnValue(statSync(join(root, 'a.txt')).ctimeMs + 5)
  const stamp = await stampOf(root, ['a.txt']).finally(() => now.mockRestore())
  expect(stamp).toBeUndefined()
})

const CHANGES: Record<string, (at: (path: string) => string) => void> = {
  'an edit that keeps the size and the time'(at) {
    const { atime, mtime } = statSync(at('src/deep/c.txt'))
    writeFileSync(at('src/deep/c.txt'), 'C')
    utimesSync(at('src/deep/c.txt'), atime, mtime)
  },
  'a new file deep down': (at) => writeFileSync(at('src/deep/new.txt'), 'new'),
  'a first file in an empty folder': (at) => writeFileSync(at('empty/new.txt'), 'new'),
  'a new empty folder': (at) => mkdirSync(at('src/deep/new')),
  'a deleted file': (at) => rmSync(at('src/deep/c.txt')),
  'a renamed folder': (at) => renameSync(at('src/deep'), at('src/other')),
  'a new mode': (at) => chmodSync(at('a.txt'), 0o600),
  'a link in place of a folder'(at) {
    rmSync(at('src/deep'), { recursive: true })
    symlinkSync('..', at('src/deep'))
  },
  'a folder in place of a file'(at) {
    rmSync(at('a.txt'))
    writeFiles(at('a.txt'), { inner: 'inner' })
  },
}

test.for(Object.keys(CHANGES))('after %s, a checkpoint is as a first one would be', async (name) => {
  const { root, checkpoints } = await settledProject()
  const before = await checkpoints.take(root)
  CHANGES[name]?.((path) => join(root, path))
  const seenBy = async (one: typeof checkpoints) => {
    const taken = await one.take(root)
    return { ...taken, emptyFolders: taken.emptyFolders.toSorted(), folders: await one.foldersOf(root, taken) }
  }
  const after = await seenBy(checkpoints)
  expect(after).not.toMatchObject(before)
  expect(after).toEqual(await seenBy(newFolders().checkpoints))
})
