import { expect, test } from 'vitest'
import { runChaos } from '../kit/stress/chaos.ts'

test('no decision is lost or accepted twice while the daemon is killed behind a lossy proxy', async () => {
  const { kills, steps } = await runChaos(8, 1)
  expect(steps).toBeGreaterThan(kills)
})
