import { countTokens } from 'gpt-tokenizer'
import { expect, test } from 'vitest'
import { markerQuestion } from '../../src/cli/commands/probe/questions.ts'
import { readRoutes } from '../../src/config/config-files.ts'
import { wakeMessage } from '../../src/contract/prompts.ts'
import { cutMiddle } from '../../src/scripted-brain/scripted-brain.ts'
import { startBrain } from '../support/brain.ts'
import { BINDING_KEY } from '../support/daemon.ts'
import { serveHere } from '../support/serve-here.ts'
import { startSubject } from './subject.ts'
import { newUser, posixTest, printed } from './user.ts'

async function userWithDaemon(options = {}) {
  const user = newUser(options)
  return { user, daemon: await serveHere(user.home) }
}

/** Runs the probe, and calls `wake` when it asks the user to. */
async function probe(user, args, wake = () => {}) {
  const command = user.cli(['probe', '--json', ...args])
  printed(command, wakeMessage()).then(wake, () => {})
  const { code, stdout, stderr } = await command
  expect(code, stderr).toBe(0)
  return { ...JSON.parse(stdout), stderr }
}

posixTest(
  'it finds the largest page of Brains that cut at different sizes, and never a size above the cut',
  async () => {
    const cases = [
      { limit: 5500, found: 4000, cutAt: 8000 },
      { limit: 15_900, found: 12_000, cutAt: 16_000 },
      { limit: 27_900, found: 24_000, cutAt: 28_000 },
      { limit: 35_900, found: 32_000, cutAt: 36_000 },
      { limit: 1_000_000, found: 64_000, cutAt: null },
    ]
    const routes = cases.map(({ limit }) => ({ modelId: `cut${limit}`, bindingKey: BINDING_KEY + limit }))
    const { user, daemon } = await userWithDaemon({ routes })
    for (const { limit, found, cutAt } of cases) {
      const brain = startSubject(daemon, { bindingKey: BINDING_KEY + limit, cut: (text) => cutMiddle(text, limit) })
      const report = await probe(user, [`cut${limit}`, '--no-turns', '--save'])
      expect(report).toMatchObject({
        pageBytes: found,
        cutAt,
        remembersPages: true,
        remembersInTurn: true,
        saved: true,
      })
      // Only the request that is meant to be paged is: any other would hide a cut.
      const paged = brain.replies.filter(({ header }) => header.status === 'more')
      expect(paged.map(({ text }) => text.length).filter((length) => length > 4000)).toEqual([])
    }
    expect(readRoutes(user.home).map((route) => route.pageBytes)).toEqual(cases.map(({ found }) => found))
  },
)

test('a page that loses more than its margin counts as cut, whether from its middle or its end', () => {
  for (const bytes of [4000, 12_000, 28_000, 64_000]) {
    const { text, read } = markerQuestion(bytes)
    expect(read(text)).toBe(true)
    expect(countTokens(text)).toBeLessThan(9800)
    for (const limit of [bytes - 1, bytes * 0.9, bytes / 2]) {
      expect([read(cutMiddle(text, limit)), read(text.slice(0, limit))], `${limit}`).toEqual([false, false])
    }
  }
})

posixTest('a Brain that remembers across turns gets recall, and a miscopied marker is no cut', async () => {
  const { user, daemon } = await userWithDaemon()
  const reword = (text) => text.replace(/^((?:\w{6} ){9})\w{6}/, '$1XXXXXX').toLowerCase()
  const brain = startSubject(daemon, { reword, repeatEvery: 4 })
  expect(await probe(user, ['--save'], () => brain.wake())).toMatchObject({
    remembersAcrossTurns: true,
    seesImages: true,
    secondsPerCall: expect.any(Number),
    settings: { pageBytes: 64_000, recall: true },
  })
  expect(readRoutes(user.home)[0]).toMatchObject({ recall: true, delivery: 'delta' })
})

posixTest('a Brain that forgets with its turn loses recall, and nothing is saved unasked', async () => {
  const { user, daemon } = await userWithDaemon({ routes: [{ recall: true }] })
  const brain = startSubject(daemon, { keeps: 'turn', forgetful: true, blind: true })
  expect(await probe(user, [], () => brain.wake())).toMatchObject({
    remembersInTurn: true,
    remembersAcrossTurns: false,
    seesImages: false,
    settings: { recall: false },
    saved: false,
  })
  expect(readRoutes(user.home)[0].recall).toBe(true)
})

posixTest.each([
  ['request', true],
  ['page', false],
])('a Brain that keeps only the last %s gets full delivery', async (keeps, remembersPages) => {
  const { user, daemon } = await userWithDaemon()
  const brain = startSubject(daemon, { keeps })
  const report = await probe(user, ['--save'], () => brain.wake())
  expect(report).toMatchObject({ remembersPages, remembersInTurn: false, remembersAcrossTurns: null })
  expect(readRoutes(user.home)[0]).toMatchObject({ delivery: 'full', recall: false })
})

posixTest('a Brain whose script does not print every page is told so, and not taken for forgetful', async () => {
  const { user, daemon } = await userWithDaemon()
  startSubject(daemon, { script: true })
  const report = await probe(user, ['--no-turns'])
  expect(report).toMatchObject({
    printsReplies: false,
    remembersPages: true,
    stderr: expect.stringContaining('script'),
  })
  expect(report.settings).not.toHaveProperty('delivery')
})

posixTest('a chat that polls on when told to rest proves nothing about turns', async () => {
  const { user, daemon } = await userWithDaemon()
  const brain = startSubject(daemon)
  brain.on('reply', ({ header }) => header.status === 'rest' && brain.wake())
  const report = await probe(user, [])
  expect(report.remembersAcrossTurns).toBeNull()
  expect(report.settings).not.toHaveProperty('recall')
})

posixTest('a chat that never returns a marker changes no page size', async () => {
  const { user, daemon } = await userWithDaemon()
  startBrain(daemon, () => ({ kind: 'final', text: 'I would rather not.' }))
  const report = await probe(user, ['--no-turns', '--save'])
  expect(report).toMatchObject({ pageBytes: 0, settings: {}, saved: false })
})

posixTest('with no daemon, no such route or no chat, it says what to do', async () => {
  const user = newUser()
  expect(await user.cli(['probe'])).toMatchObject({ code: 1, stderr: expect.stringContaining('dsh-fusion start') })
  const daemon = await serveHere(user.home)
  expect((await user.cli(['probe', 'gpt'])).stderr).toContain('chatgpt/high')
  const lonely = await user.cli(['probe', '--wait', '1'])
  expect(lonely).toMatchObject({ code: 1, stdout: expect.stringContaining(BINDING_KEY) })
  expect(lonely.stderr).toContain('No chat answered within 1 s')
  expect((await daemon.control('GET', '/v1/overview')).open).toEqual([])
})
