// The tested DSH is 0.1.0, so these calls are made the way that the source of later versions makes them.
import { expect, test } from 'vitest'
import { LIMITS } from '../../src/config/limits.ts'
import { makeHome } from '../support/daemon.ts'
import { serveHere } from '../support/serve-here.ts'
import { adapterOn } from './later-dsh.ts'
import { brainWith, final } from './script.ts'

test('a prepared call with a new purpose, no session and bare messages is a one-off', async () => {
  const daemon = await serveHere()
  const adapter = await adapterOn(daemon)
  expect(adapter.imageRequestPricing('fusion', 'chatgpt')).toBeUndefined()
  expect(adapter.providerCredential('fusion')).toBeUndefined()
  const target = adapter.imageRequestTarget('fusion', 'chatgpt', { width: 4, height: 3, bytes: 90 })
  const most = LIMITS.imageBytes
  expect(target).toEqual({ width: 4, height: 3, maxBytes: most, maxImageBytes: most, imageTargetBytes: most })

  const { snapshots } = await brainWith(daemon, [final('Looks fine.')])
  const { model, stream } = await adapter.prepareCall('fusion', 'chatgpt')
  expect(model).toMatchObject({ provider: 'fusion', id: 'chatgpt', context: { contextWindow: 128_000 } })
  const messages = ['system', 'user'].map((role) => ({ role, content: [{ type: 'text', text: `From ${role}` }] }))
  expect(await Array.fromAsync(stream({ model: 'chatgpt', purpose: 'review', messages }))).toMatchObject([
    { type: 'block-start' },
    { type: 'text-delta', text: 'Looks fine.' },
    { type: 'block-end', block: { text: 'Looks fine.' } },
    { type: 'usage', usage: { inputTokens: expect.toSatisfy((count) => count > 0) } },
    { type: 'finish', reason: { kind: 'stop' } },
  ])
  expect(snapshots).toMatchObject([
    { oneOff: true, system: 'From system', entries: [{ role: 'user', text: 'From user' }] },
  ])
})

test('a host with no service but `llm` is told why a call failed', async () => {
  const adapter = await adapterOn(await serveHere(makeHome({ config: { timeouts: { noWorkerSeconds: 0.1 } } })))
  const messages = [{ role: 'user', content: [{ type: 'text', text: 'Hello' }] }]
  const chunks = await Array.fromAsync(adapter.stream({ model: 'chatgpt', messages }))
  expect(chunks.at(-1).reason.failure.code).toBe('FUSION_NO_BRAIN')
})
