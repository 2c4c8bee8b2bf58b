import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { makeHome, tempFolder } from '../support/daemon.ts'
import { headless } from '../support/dsh.ts'
import { serveHere } from '../support/serve-here.ts'
import { brainWith, final, shell, statesOf, textsOf } from './script.ts'

const SUMMARY = 'The notes were read.'

/** DSH guesses four characters a token, so it takes these notes for a third of what they are. */
function projectWithNotes(lines = 390) {
  const cwd = tempFolder()
  writeFileSync(join(cwd, 'notes'), '网关只转发请求，从不执行模型提出的操作。'.repeat(lines))
  return cwd
}

test('a snapshot over the window leads to compaction, and the task goes on', async () => {
  const daemon = await serveHere(makeHome({ routes: [{ contextWindow: 16_000 }] }))
  const { snapshots } = await brainWith(daemon, [shell('cat notes'), final(SUMMARY), final('Done.')])
  const result = await headless(daemon.home, 'Read', { cwd: projectWithNotes(800) }).done
  expect(result).toEqual({ code: 0, stdout: 'Done.\n', stderr: '' })
  expect(snapshots.map(({ oneOff }) => oneOff)).toEqual([false, true, false])
  expect(textsOf(snapshots[2], 'context').join()).toContain(SUMMARY)
})

test("a Brain's own `context_overflow` leads to compaction too", async () => {
  const daemon = await serveHere()
  const full = { fail: 'context_overflow', message: 'Too long.' }
  const { snapshots } = await brainWith(daemon, [
    shell('cat notes'),
    shell('echo hi'),
    full,
    final(SUMMARY),
    final('Done.'),
  ])
  expect(await headless(daemon.home, 'Read', { cwd: projectWithNotes() }).done).toMatchObject({ stdout: 'Done.\n' })
  expect(snapshots.map(({ oneOff }) => oneOff)).toEqual([false, false, false, true, false])
  expect(textsOf(snapshots[4], 'result')).toEqual(['hi\n'])
})

test('a window that nothing fits ends in an error, not a loop', async () => {
  const daemon = await serveHere(makeHome({ routes: [{ contextWindow: 1000 }] }))
  const { code, stderr } = await headless(daemon.home, 'Hello').done
  expect(code).toBe(1)
  expect(stderr).toMatch(/^dsh: CONTEXT_WINDOW_EXCEEDED: .*raise contextWindow/)
})

test('when a compaction times out, its step does not wait all over again', async () => {
  const routes = [{ contextWindow: 20_000 }]
  const daemon = await serveHere(makeHome({ routes }))
  await brainWith(daemon, (snapshot) => {
    if (snapshot.oneOff) return new Promise(() => {})
    // The third result fills the window, so the next request is the compaction.
    if (textsOf(snapshot, 'result').length === 2) {
      makeHome({ home: daemon.home, routes, config: { timeouts: { requestSeconds: 1 } } })
    }
    return shell('cat notes')
  })
  const { stderr } = await headless(daemon.home, 'Read', { cwd: projectWithNotes() }).done
  expect(stderr).toMatch(/dsh: FUSION_TIMEOUT/)
  expect(await statesOf(daemon)).toEqual(['decided', 'decided', 'decided', 'failed'])
  expect((await daemon.control('GET', '/v1/requests'))[0].purpose).toBe('one-off')
})
