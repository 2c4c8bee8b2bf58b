import { EventEmitter } from 'node:events'
import { createInterface } from 'node:readline'
import { Readable } from 'node:stream'
import Fastify from 'fastify'
import { expect, onTestFinished, test } from 'vitest'
import { streamState } from '../../src/contract/control-live.ts'
import { FakeClock } from '../kit/simulation/clock.ts'

test('a stream sends only what changed, reads once for a burst, and costs nothing after its reader has gone', async () => {
  const clock = new FakeClock()
  const source = new EventEmitter()
  const state = { steady: 'same', count: 0 }
  let reads = 0
  const app = Fastify({ forceCloseConnections: true })
  onTestFinished(() => app.close())
  app.get('/', (_request, reply) =>
    streamState(reply, {
      clock,
      read: () => ++reads && state,
      sources: [(listener) => source.on('change', listener) && (() => source.off('change', listener))],
      pauseMs: 60_000,
      beatMs: 100_000,
      onError: expect.unreachable,
    }),
  )
  const body = Readable.fromWeb((await fetch(await app.listen({ host: '127.0.0.1', port: 0 }))).body)
  const lines = createInterface(body)[Symbol.asyncIterator]()
  const next = async () => JSON.parse((await lines.next()).value)
  expect(await next()).toEqual(state)

  while (state.count++ < 999) source.emit('change')
  await clock.advance(60_000)
  expect(await next()).toEqual({ count: 1000 })
  await clock.advance(100_000)
  expect(await next()).toEqual({})
  expect(reads).toBe(3)

  body.destroy()
  await expect.poll(() => source.listenerCount('change')).toBe(0)
  await clock.advance(1_000_000)
  expect(reads).toBe(3)
})
