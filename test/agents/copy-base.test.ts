// What a copy begins with, and what is said of it. Real git, where the test plays the runs.
import { execFileSync } from 'node:child_process'
import { chmodSync, existsSync, statSync, symlinkSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { viewFor } from '../../src/agents/confinement/system.ts'
import { commitAll, readFiles, writeFiles } from '../kit/files.ts'
import { guardedFolder } from '../support/agents.ts'
import { edit, lines, openWorkspaces, pastTheSlack, sh, text, write } from '../support/workspaces.ts'

const project = (files) => writeFiles(guardedFolder(), files)
const sandboxedTest = test.skipIf(process.platform === 'win32')
const FULL = { permission: 'danger-full-access' }

sandboxedTest(
  "a copy has the user's edits and merged work, and none that another agent is in the middle of",
  async () => {
    const cwd = project({ both: lines(), gone: 'kept', theirs: 'old', 'sub/file': 'old' })
    const { begin, run } = openWorkspaces()
    const busy = await begin('busy', cwd)
    busy.work(edit('both', '1\n', 'half done\n'))
    busy.work(sh('rm gone; echo half >added; echo half >sub/file; chmod 600 theirs'))
    busy.work(pastTheSlack)
    await run('merged', cwd, write({ both: lines({ 10: 'merged' }), landed: 'done' }))
    writeFiles(cwd, { mine: "the user's" })

    const next = await begin('next', join(cwd, 'sub'))
    expect(text(next.cwd, 'file')).toBe('old')
    await next.end()
    const last = await begin('last', cwd)
    expect(readFiles(last.cwd)).toEqual({
      both: `644 ${lines({ 10: 'merged' })}`,
      gone: '644 kept',
      landed: '644 done',
      mine: "644 the user's",
      'sub/file': '644 old',
      theirs: '644 old',
    })
    expect(last.note).toContain('still changing in: added, both, gone, sub/file, theirs.')
    last.work(edit('both', '6\n', 'last\n'))
    expect(await last.end()).toMatchObject({ merged: true, files_changed: ['both'] })
    expect([text(cwd, 'both'), existsSync(join(cwd, 'gone'))]).toEqual([
      lines({ 1: 'half done', 6: 'last', 10: 'merged' }),
      false,
    ])
  },
)

test("a copy's files have the user's times, but for those that its own build output may not know", async () => {
  const cwd = commitAll(project({ same: 'a', edited: 'a', '.gitignore': 'build/' }))
  const [early, later] = [new Date('2020-01-01'), new Date('2021-01-01')]
  for (const name of ['same', 'edited']) utimesSync(join(cwd, name), early, early)
  const { begin } = openWorkspaces()
  const first = await begin('a', cwd, { mode: 'isolated' })
  const timeOf = (name) => statSync(join(first.cwd, name)).mtime
  expect([timeOf('same'), timeOf('edited')]).toEqual([early, early])
  first.work(write({ 'build/edited.o': 'from a', note: '' }))
  await first.end()
  utimesSync(join(writeFiles(cwd, { edited: 'b' }), 'edited'), later, later)
  await begin('a', cwd, { run: 2 })
  expect(timeOf('same')).toEqual(early)
  expect(timeOf('edited').getTime()).toBeGreaterThan(timeOf('build/edited.o').getTime())
})

test('where no sandbox hides the folder, `auto` agents take turns, and an `isolated` result says so', async () => {
  const cwd = project({ a: 'old' })
  const { begin, run, workspaces } = openWorkspaces()
  const first = await begin('first', cwd)
  const second = workspaces.reserve({ id: 'second', cwd, ...FULL }, 1)
  expect(second).toMatchObject({ inCopy: false, waitsFor: { agentId: 'first' } })
  await first.end()
  await second.waitsFor.done
  const { note } = await run('third', cwd, write({ a: 'new' }), { mode: 'isolated', ...FULL })
  expect(note).toContain('its tests may have read your files')
})

sandboxedTest('a result says when packages that the copy shows were changed beneath it', async () => {
  const packages = Object.fromEntries(Array.from({ length: 501 }, (_, n) => [`node_modules/p${n}/index.js`, '']))
  const cwd = project({ a: 'old', ...packages })
  const { begin, run } = openWorkspaces()
  expect((await run('calm', cwd, write({ a: 'new' }), { mode: 'isolated' })).note).toBeUndefined()
  const disturbed = await begin('disturbed', cwd, { mode: 'isolated' })
  writeFiles(cwd, { 'node_modules/.package-lock.json': '{}' })
  const { note = '' } = await disturbed.end()
  // Without layers, bubblewrap's copy has packages of its own.
  const isOwn = viewFor('workspace-write', cwd) === 'placed' && existsSync(join(disturbed.cwd, 'node_modules/p0'))
  expect(note.includes('may have read either state: node_modules.')).toBe(!isOwn)
})

sandboxedTest.for([
  ['the daemon', 'agents/workspace/space.ts', 'remove'],
  ['`uninstall`', 'base/write-file.ts', 'removeTree'],
])('%s can remove a copy with read-only folders, for a user who is not root too', ([, file, name]) => {
  const copy = project({ 'build/module/a': '', 'build/closed/b': '' })
  for (const [path, mode] of Object.entries({ module: 0o555, closed: 0 })) chmodSync(join(copy, 'build', path), mode)
  const source = new URL(`../../src/${file}`, import.meta.url)
  const removal = [process.execPath, '-e', `import('${source}').then(({ ${name} }) => ${name}(process.argv[1]))`, copy]
  // Without this capability, root is held to a folder's mode as others are.
  const asUser = process.getuid() === 0 ? ['setpriv', '--bounding-set', '-dac_override'] : []
  const [program, ...args] = [...asUser, ...removal]
  execFileSync(program, args)
  expect(existsSync(copy)).toBe(false)
})

sandboxedTest("a link to the copy's own path still works after the merge", async () => {
  const cwd = project({ 'lib/a': 'text' })
  const { begin, apply } = openWorkspaces()
  const run = await begin('a', cwd, { mode: 'isolated' })
  symlinkSync(join(run.cwd, 'lib/a'), join(run.cwd, 'link'))
  await run.end()
  await apply('a')
  expect([text(cwd, 'link'), existsSync(run.cwd)]).toEqual(['text', false])
})

sandboxedTest.for([undefined, 0])(
  'a chmod right after a copy is made is work (templates from %s files)',
  async (files) => {
    const cwd = project({ opened: '', closed: '' })
    chmodSync(join(cwd, 'opened'), 0o600)
    const { run } = openWorkspaces({ templateFiles: files })
    const { files_changed } = await run('a', cwd, sh('chmod 644 opened; chmod 600 closed'), { mode: 'isolated' })
    expect(files_changed).toEqual(['closed', 'opened'])
  },
)
