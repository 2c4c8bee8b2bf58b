import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { newPage } from '../support/browser.ts'
import { makeHome } from '../support/daemon.ts'
import { fusionRows, startWeb } from '../support/dsh.ts'
import { serveHere } from '../support/serve-here.ts'
import { act, brainWith, final, statesOf, textsOf } from './script.ts'
import { openSession } from './web-session.ts'

const LOW = { reasoningEffort: 'low', bindingKey: 'binding-key-of-the-low-effort' }
const OTHER = { insert: [{ id: 'other', name: new URL('other-model.mjs', import.meta.url).href }] }
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=='

test('the picker follows the routes file without a daemon, and survives a bad edit', async () => {
  const home = makeHome({ routes: [{}, LOW] })
  const session = await openSession(await startWeb(home))
  const models = async () => (await session.call('models')).groups.find(({ id }) => id === 'fusion').models
  const efforts = [{ id: 'low' }, { id: 'high' }]
  expect(await models()).toMatchObject([{ id: 'chatgpt', reasoning: { efforts, defaultEffort: 'high' } }])

  makeHome({ home, routes: [{}, { ...LOW, modelId: 'pro' }] })
  const edited = await models()
  expect(edited.map(({ id }) => id)).toEqual(['chatgpt', 'pro'])
  writeFileSync(join(home, 'model-bindings.json'), '{"routes": [')
  expect(await models()).toEqual(edited)
})

test("Web's page shows why it waits, until a Brain answers", async () => {
  const daemon = await serveHere()
  const [web, page] = await Promise.all([startWeb(daemon.home), newPage({ locale: 'en-US' })])
  const { workspace } = await web.call('workspace.create', { path: web.cwd })
  const session = await openSession(web, { cwd: undefined, workspaceId: workspace.workspaceId })
  await session.send('Fix the cart')
  await page.goto(web.url)
  // DSH greets a new user with a dialog.
  await page.addLocatorHandler(page.getByRole('button', { name: 'Continue' }), (button) => button.click())
  await page.getByText('Fix the cart').first().click()
  await page.getByText('dsh-fusion prompt chatgpt/high').waitFor()

  await brainWith(daemon, [final('The cart is fixed.')])
  await page.getByText('The cart is fixed.').waitFor()
  expect(await page.getByText('dsh-fusion prompt').count()).toBe(0)
})

test('a notice reaches no model, whether its step is cancelled or decided', async () => {
  const daemon = await serveHere()
  const session = await openSession(await startWeb(daemon.home, { rows: [...fusionRows(), OTHER] }))
  const notices = async () =>
    (await session.events('assistant/chunk')).filter(({ chunk }) => /No chat/.test(chunk.block?.text))
  await session.send('First')
  await expect.poll(notices).toHaveLength(1)
  await session.call('cancel')
  expect(await session.ended()).toMatchObject({ kind: 'aborted' })
  await expect.poll(() => statesOf(daemon)).toEqual(['cancelled'])

  await session.send('Second')
  await expect.poll(notices).toHaveLength(2)
  const { snapshots } = await brainWith(daemon, [final('From ChatGPT'), final('Back again')])
  expect(await session.ended()).toEqual({ kind: 'completed', text: 'From ChatGPT' })

  await session.call('selectModel', { provider: 'other', model: 'echo' })
  const { text: readByOther } = await session.ask('Third')
  expect(readByOther).toMatch(/First.*Second.*From ChatGPT.*Third/)
  expect(readByOther).not.toMatch(/No chat|Brain|dsh-fusion:/)

  await session.call('selectModel', { provider: 'fusion', model: 'chatgpt' })
  expect(await session.ask('Fourth')).toEqual({ kind: 'completed', text: 'Back again' })
  expect(textsOf(snapshots[1], 'assistant')).toEqual(['From ChatGPT', readByOther])
  expect(JSON.stringify(snapshots)).not.toMatch(/No chat|private thoughts/)
})

test('an effort picks its route, for compaction too', async () => {
  const daemon = await serveHere(makeHome({ routes: [{}, LOW] }))
  const session = await openSession(await startWeb(daemon.home))
  const high = await brainWith(daemon, () => final('High'))
  const low = await brainWith(daemon, () => final('Low'), { bindingKey: LOW.bindingKey })
  expect((await session.ask('Fix the cart, please. '.repeat(150))).text).toBe('High')
  await session.call('selectModel', { provider: 'fusion', model: 'chatgpt', reasoningEffort: 'low' })
  expect((await session.ask('Again')).text).toBe('Low')
  expect(textsOf(low.snapshots[0], 'assistant')).toEqual(['High'])

  await session.command('/compact')
  expect(low.snapshots.map(({ oneOff }) => oneOff)).toEqual([false, true])
  expect(high.snapshots).toHaveLength(1)
  expect((await session.events('session/title')).at(-1).title).toBe('Fix the cart, please. Fix the cart, please.')
})

test('plan mode, presets and images', async () => {
  const daemon = await serveHere()
  const web = await startWeb(daemon.home)
  const script = []
  const { snapshots } = await brainWith(daemon, () => script.shift() ?? final('Done.'))
  const run = async (session, decisions, ...more) => {
    script.push(...decisions)
    expect(await session.ask('Go', ...more)).toEqual({ kind: 'completed', text: 'Done.' })
    return snapshots.at(-1)
  }

  const session = await openSession(web)
  expect((await run(session, [])).system).not.toContain('You are in plan mode')
  await session.command('/plan')
  expect((await run(session, [])).system).toContain('You are in plan mode')
  await session.command('/plan off')
  expect((await run(session, [])).system).not.toContain('You are in plan mode')

  writeFileSync(join(web.cwd, 'pixel.png'), Buffer.from(PIXEL, 'base64'))
  const attached = { type: 'image', mediaType: 'image/png', data: PIXEL }
  const { entries } = await run(session, [act('read_image', { file_path: 'pixel.png' })], attached)
  const images = [{ mimeType: 'image/png', data: PIXEL }]
  expect(entries.filter((entry) => entry.images?.length)).toMatchObject([{ role: 'user', images }, { images }])

  const minimal = await run(await openSession(web, { agentPreset: 'minimal' }), [
    act('bash', { command: 'echo $((6*7))' }),
  ])
  expect(textsOf(minimal, 'result')).toEqual([expect.stringContaining('42')])
  const program = act('run_code', { code: 'return 6 * 7', description: 'Multiply' })
  const code = await run(await openSession(web, { agentPreset: 'code' }), [program])
  expect(textsOf(code, 'result')).toEqual([expect.stringContaining('42')])
})
