import { randomBytes } from 'node:crypto'
import { readdirSync } from 'node:fs'
import { expect } from 'vitest'
import { statusReport } from '../../src/daemon/inspect.ts'
import { journalBytes } from '../kit/scratch.ts'
import { sessionOn, user } from '../support/asker.ts'
import { cli, makeHome, serve } from '../support/daemon.ts'
import { cliReadOnly, journalText, linuxTest, smallDisk } from '../support/disk.ts'
import { isRunning, managedHome } from './support.ts'

const MB = 1024 * 1024
const STARTS = [['start'], ['start', '--foreground'], ['serve'], ['restart']]

/** One line that names the cause, so no stack. */
function expectRefusal({ code, stderr }, cause) {
  expect(stderr).toMatch(cause)
  expect(stderr.trim().split('\n')).toHaveLength(1)
  expect(code).toBe(1)
}

function expectDiskBlamed({ stdout }, cause) {
  const journal = JSON.parse(stdout).checks.find(({ id }) => id === 'journal')
  expect(journal).toMatchObject({ status: 'fail', message: expect.stringMatching(cause) })
  expect(stdout).not.toMatch(/damaged|backup|start empty/)
}

/** Journals a request and cancels it. Resolves with its first event, which is a failure if there was no room. */
async function askAndCancel(home, entry) {
  const abort = new AbortController()
  const { queued, outcome } = sessionOn({ home }, { entries: [entry] }).ask({}, abort.signal)
  await queued
  abort.abort()
  await outcome
  return queued
}

const picture = (bytes) => ({
  ...user(`Private words ${randomBytes(8).toString('hex')}.`),
  images: [{ mimeType: 'image/png', data: randomBytes(bytes).toString('base64') }],
})

linuxTest('on a read-only disk every command names the cause, and the journal is not blamed', async () => {
  const home = makeHome()
  await (await serve(home)).stop()
  for (const args of [...STARTS, ['auth', 'rotate']]) expectRefusal(await cliReadOnly(home, args), /disk is read-only/)
  expectDiskBlamed(await cliReadOnly(home, ['doctor', '--json']), /disk is read-only/)
})

linuxTest('on a read-only disk `restart` leaves the daemon running, and `stop` ends it', async () => {
  const home = managedHome()
  await cli(home, ['start'])
  const { pid } = await statusReport(home)
  expectRefusal(await cliReadOnly(home, ['restart']), /disk is read-only/)
  expect(isRunning(pid)).toBe(true)
  expect(await cliReadOnly(home, ['stop'])).toMatchObject({ code: 0, stdout: 'dsh-fusion has stopped.\n' })
  expect(isRunning(pid)).toBe(false)
})

linuxTest('on a full disk every command names the cause, and all is there once there is room', async () => {
  const disk = await smallDisk(8)
  disk.fill()
  expectRefusal(await disk.cli('serve'), /Free space/)
  disk.unfill()
  expect((await disk.cli('start')).code).toBe(0)
  await askAndCancel(disk.home, user('Still here.'))

  disk.fill()
  expectRefusal(await disk.cli('restart'), /disk is full/)
  expectDiskBlamed(await disk.cli('doctor', '--json'), /disk is full/)
  expect((await disk.cli('stop')).stdout).toContain('has stopped')

  disk.fill()
  for (const args of [...STARTS, ['auth', 'rotate']]) expectRefusal(await disk.cli(...args), /Free space/)
  expectDiskBlamed(await disk.cli('doctor', '--json'), /disk is full/)
  expect(readdirSync(disk.home).filter((name) => /\.(tmp|lock)$/.test(name))).toEqual([])

  disk.unfill()
  expect((await disk.cli('start')).code).toBe(0)
  expect(JSON.parse((await disk.cli('requests', 'list', '--json')).stdout)).toHaveLength(1)
})

linuxTest.for([
  ['small', 40_000],
  ['large', 3 * MB],
  ['huge', 5.5 * MB],
])('a purge frees a disk that %s requests have filled to the last byte', async ([, bytes]) => {
  const disk = await smallDisk(24)
  await disk.cli('start')
  while ((await askAndCancel(disk.home, picture(bytes))).type === 'waiting');
  disk.fill()
  expect(journalBytes(disk.home)).toBeGreaterThan(15 * MB)

  // The last cancel may have found no room either.
  for (const { id } of (await statusReport(disk.home)).open) await disk.cli('requests', 'cancel', id)
  expect(await disk.cli('requests', 'purge')).toMatchObject({ code: 0, stderr: '' })
  const { open } = await statusReport(disk.home)
  // A request that is still open keeps its prompt, and the title made of it.
  expect(journalText(disk.home).match(/Private words/g) ?? []).toHaveLength(2 * open.length)
  expect(disk.freeBytes()).toBeGreaterThan(12 * MB)
  expect(readdirSync(disk.home)).toContain('disk-reserve')
  expect(await askAndCancel(disk.home, picture(bytes))).toMatchObject({ type: 'waiting' })
  expect((await statusReport(disk.home)).problems.join()).not.toContain('damaged')
})
