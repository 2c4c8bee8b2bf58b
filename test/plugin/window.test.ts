import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { expect, test } from 'vitest'
import { readLoads } from '../../src/config/plugin-loads.ts'
import { makeHome, tempFolder } from '../support/daemon.ts'
import { fusionRows, headless } from '../support/dsh.ts'
import { adapterOn } from './later-dsh.ts'

/** The window that a DSH is told whose compaction plugin is mounted once with each of `configs`. */
async function told(contextWindow, ...configs) {
  const compaction = {
    Config: { dict: { thresholdRatio: {}, headroomTokens: {} } },
    fibers: configs.map((effectiveConfig) => ({ config: { headroomTokens: { __jsExpr: '…' } }, effectiveConfig })),
  }
  const registry = new Map([
    ['other', { fibers: [{}] }],
    ['compaction', compaction],
  ])
  const adapter = await adapterOn({ home: makeHome({ routes: [{ contextWindow }] }) }, { registry })
  return (await adapter.resolveModel('fusion', 'chatgpt')).context.contextWindow
}
const threshold = (window, headroom) => Math.floor(Math.min(window * 0.8, window - headroom))

test.for([16_000, 64_000, 128_000, 272_001, 327_680, 1_000_000])('0.2 compacts a window of %i at 80%', async (real) => {
  const window = await told(real, {})
  expect(threshold(window, 65_536)).toBe(Math.floor(real * 0.8))
  // Otherwise DSH calls the budget invalid.
  expect(Math.floor(window * 0.16)).toBeLessThan(threshold(window, 65_536))
})

test("the user's own headroom counts, and of several presets the least", async () => {
  const policy = (provider, headroomTokens) => ({ modelPolicies: [{ provider, model: 'chatgpt', headroomTokens }] })
  expect(await told(128_000, { headroomTokens: 0 })).toBe(128_000)
  expect(threshold(await told(128_000, {}, policy('fusion', 40_000)), 40_000)).toBe(102_400)
  expect(await told(128_000, policy('another', 0))).toBe(167_936)
})

test('real DSH is told the real window, until a compaction with headroom is mounted out of sight', async () => {
  const [home, file] = [makeHome(), join(tempFolder(), 'later-compaction.mjs')]
  writeFileSync(
    file,
    `export const inject = ['llm', 'compaction']
    export async function apply(ctx) {
      const window = async () => (await ctx.llm.resolveModelInfo('fusion', 'chatgpt')).context.contextWindow
      while (!ctx.llm.listProviders().some(({ id }) => id === 'fusion')) await new Promise(setImmediate)
      const before = await window()
      const Config = { dict: { thresholdRatio: {}, headroomTokens: {} }, '~standard': { validate: (value) => ({ value }) } }
      await ctx.isolate('compaction').plugin({ Config, apply() {} }, { headroomTokens: 50000 })
      console.error('windows', before, await window(), 'end')
    }`,
  )
  const rows = [...fusionRows(), { insert: [{ id: 'later-compaction', name: pathToFileURL(file).href }] }]
  const [, windows] = await headless(home, 'Hello', { rows }).printed(/windows (.*) end/)
  expect(windows).toBe('128000 152400')
  expect(readLoads(home)).toMatchObject([{ dshVersion: '0.1.0-rc.8', profile: 'headless', accepted: true }])
})
