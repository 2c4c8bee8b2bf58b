import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { guardedFolder } from '../support/agents.ts'
import { headless, startWeb } from '../support/dsh.ts'
import { serveHere } from '../support/serve-here.ts'
import { act, brainWith, final, shell, textsOf } from './script.ts'
import { openSession } from './web-session.ts'

const SHELL = shell('').actions[0].name
const run = (command, more) => act(SHELL, { command, description: 'Run a command', ...more })
const asking = (mode) => ({ sandbox_permissions: mode, justification: 'The task needs it.' })

async function play(mode, script, cwd = guardedFolder()) {
  const daemon = await serveHere()
  const { snapshots, problems } = await brainWith(daemon, [...script, final('Done.')])
  const { code } = await headless(daemon.home, 'Work', { cwd, env: { DSH_PERMISSION_MODE: mode } }).done
  expect({ code, problems }).toEqual({ code: 0, problems: [] })
  return { results: textsOf(snapshots.at(-1), 'result'), actions: textsOf(snapshots.at(-1), 'action') }
}

test('actions run with every optional argument filled in, and only a request for more reaches approval', async () => {
  const [cwd, outside] = [guardedFolder(), join(guardedFolder(), 'file')]
  writeFileSync(join(cwd, 'a.txt'), 'one\ntwo\n')
  const write = { file_path: 'b.txt', content: '', ...asking('workspace-write') }
  const { results, actions } = await play(
    'workspace-write',
    [
      act('write', write),
      act('read', { file_path: 'a.txt', offset: null, limit: '5' }),
      act('edit', { file_path: 'a.txt', old_string: 'one\n', new_string: '', replace_all: 'false', ...asking(null) }),
      act('grep', { pattern: 'two', path: '', include: '' }),
      act('glob', { pattern: '*.txt', path: '' }),
      run('echo same', { timeoutMs: null, workdir: '', sandbox_permissions: 'workspace-write', justification: '' }),
      run('echo default', asking('use_default')),
      run('echo reason', { justification: 'To look.' }),
      act('write', { file_path: outside, content: 'x', ...asking('workspace-write') }),
      act('write', { file_path: outside, content: 'x', ...asking('danger-full-access') }),
    ],
    cwd,
  )
  expect(results.slice(3)).toEqual(
    [
      /two/,
      /b\.txt/,
      /^same/,
      /^default/,
      /^reason/,
      /denied under workspace-write/,
      /"danger-full-access" requires approval/,
    ].map((pattern) => expect.stringMatching(pattern)),
  )
  expect(['a.txt', 'b.txt'].map((name) => readFileSync(join(cwd, name), 'utf8'))).toEqual(['two\n', ''])
  expect(existsSync(outside)).toBe(false)
  // As it was decided, or the Brain would be sent each of its writes again.
  expect(actions[0]).toBe(JSON.stringify(write))
})

test('with full access, neither mode is a request for more', async () => {
  const script = ['danger-full-access', 'workspace-write'].map((mode) => run('echo ran', asking(mode)))
  expect((await play('danger-full-access', script)).results.map((text) => text.trim())).toEqual(['ran', 'ran'])
})

test("the session's own mode counts, and not DSH's default: the user is asked for more than it", async () => {
  const daemon = await serveHere()
  const web = await startWeb(daemon.home, { cwd: guardedFolder() })
  const session = await openSession(web)
  await session.command('/permission read-only')
  const write = (mode) => act('write', { file_path: 'a.txt', content: 'x', ...asking(mode) })
  const { snapshots } = await brainWith(daemon, [write('read-only'), write('workspace-write')])
  await session.send('Write')
  await expect
    .poll(() => session.events('approval/asked'))
    .toMatchObject([{ reason: 'escalate sandbox to workspace-write: The task needs it.' }])
  expect(textsOf(snapshots[1], 'result')).toEqual([expect.stringContaining('denied under read-only')])
  expect(existsSync(join(web.cwd, 'a.txt'))).toBe(false)
})
