import { hash, randomBytes, randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { request } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { expect, test } from 'vitest'
import { planUpload } from '../../src/contract/upload.ts'
import { final, sessionOn, user } from '../support/asker.ts'
import { chatWith, startBrain } from '../support/brain.ts'
import { makeHome, serve } from '../support/daemon.ts'

const MB = 1024 * 1024
const image = (bytes) => ({ mimeType: 'image/png', data: randomBytes(bytes).toString('base64') })
const shown = (...sizes) => ({ ...user('Look.'), images: sizes.map(image) })
const digests = (entries) => entries.flatMap(({ images }) => images).map(({ data }) => hash('sha256', data))
const isStored = ({ home }, text) =>
  readdirSync(home).some((name) => name.startsWith('journal') && readFileSync(join(home, name)).includes(text))

/** Begins an upload of `entries`, whose parts the test sends one by one. */
function beginUpload(daemon, entries) {
  const { blocks, ...names } = planUpload(sessionOn(daemon, { entries })).parts
  const headers = { authorization: `Bearer ${daemon.controlToken}`, 'content-type': 'application/x-ndjson' }
  const call = request(`${daemon.controlUrl}/v1/requests`, { method: 'POST', headers }).on('error', () => {})
  const send = (value) => call.write(`${JSON.stringify(value)}\n`)
  send({ id: randomUUID(), modelId: 'chatgpt', session: 'session', purpose: 'step', ...names, blocks: [] })
  send(blocks.slice(0, 2))
  return { call, send }
}

test('a snapshot with the most images that one may hold passes through a daemon with less heap than that', async () => {
  const daemon = await serve(makeHome(), { env: { NODE_OPTIONS: '--max-old-space-size=160' } })
  const brain = startBrain(daemon, () => final(), { repeatEvery: 0 })
  const entries = Array.from({ length: 16 }, () => shown(8 * MB))
  expect(await sessionOn(daemon, { entries: [...entries] }).ask().outcome).toMatchObject({ type: 'decided' })
  expect(digests(brain.snapshots[0].entries)).toEqual(digests(entries))
})

test('a reply holds 5 MB of images, or one larger image', async () => {
  const daemon = await serve()
  const brain = startBrain(daemon, () => final(), { repeatEvery: 0 })
  const entries = [shown(MB, MB, MB, MB), shown(7 * MB, 100), shown(100)]
  await sessionOn(daemon, { entries: [...entries] }).ask().outcome
  expect(brain.replies.map(({ images }) => images.length).filter(Boolean)).toEqual([3, 1, 1, 2])
  expect(digests(brain.snapshots[0].entries)).toEqual(digests(entries))
})

test('a purge between two parts takes none of them', async () => {
  const daemon = await serve()
  const entries = [user('First part.'), user('Second part.')]
  const { call, send } = beginUpload(daemon, entries)
  send([entries[0]])
  await expect.poll(() => isStored(daemon, 'First part.')).toBe(true)
  await daemon.control('POST', '/v1/requests/purge')
  send([entries[1]])
  await once(call.end(), 'response')
  expect((await chatWith(daemon).wait()).body).toMatch(/First part\..*Second part\./s)
})

test('an upload that its caller leaves, or that holds a bad part, leaves no text behind', async () => {
  const daemon = await serve()
  const endings = [
    ({ call }) => call.destroy(),
    async ({ call }) => {
      const [reply] = await once(call.end('{"Private\n'), 'response')
      const problem = 'A line of the upload is not JSON.'
      expect((await json(reply)).error).toEqual({ code: 'bad_request', message: problem, problem, fix: '' })
    },
  ]
  for (const end of endings) {
    const entries = [user('Private words.'), user('Never sent.')]
    const upload = beginUpload(daemon, entries)
    upload.send([entries[0]])
    await expect.poll(() => isStored(daemon, 'Private')).toBe(true)
    await end(upload)
    await expect.poll(() => isStored(daemon, 'Private')).toBe(false)
  }
  expect(await daemon.control('GET', '/v1/requests')).toEqual([])
  expect(daemon.output()).not.toContain('a control call failed')
})

test('an upload that is refused midway is told why, and the next one works', async () => {
  const daemon = await serve(makeHome({ routes: [{ contextWindow: 4000 }], config: { journal: { maxMegabytes: 24 } } }))
  const session = sessionOn(daemon, { entries: Array.from({ length: 8 }, () => shown(3 * MB)) })
  expect((await session.ask().outcome).failure.code).toBe('context_overflow')
  expect((await session.ask({ entries: [shown(8 * MB, 8 * MB, 8 * MB)], purpose: 'one-off' }).outcome).failure).toEqual(
    {
      code: 'journal',
      message: expect.stringContaining('maxMegabytes'),
    },
  )
  startBrain(daemon, () => final())
  expect((await session.ask({ entries: session.entries.slice(0, 2) }).outcome).type).toBe('decided')
})
