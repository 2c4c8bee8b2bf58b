import { execFile } from 'node:child_process'
import { once } from 'node:events'
import {
  chmodSync,
  lstatSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { readConfig, readRoutes } from '../../src/config/config-files.ts'
import { editConfig, editRoutes } from '../../src/config/edit-settings.ts'
import { Settings } from '../../src/config/settings.ts'
import { configFile, routesFile } from '../../src/config/state-folder.ts'
import { makeHome, OWNER_PASSWORD, STATIC_TOKEN, serve, tempFolder } from '../support/daemon.ts'

const CONFIG = new URL('../../src/config/', import.meta.url)
const LOW = { modelId: 'chatgpt', reasoningEffort: 'low', bindingKey: 'the-key-of-the-low-route' }

function inProcesses(count, code) {
  const run = (index) => {
    const script = `const settings = { ...(await import('${CONFIG}settings.ts')), ...(await import('${CONFIG}edit-settings.ts')) }
      const index = ${index}; ${code}`
    return promisify(execFile)(process.execPath, ['--input-type=module', '-e', script])
  }
  return Promise.all(Array.from({ length: count }, (_, index) => run(index)))
}

test('first starts at the same moment agree on one set of fresh secrets', async () => {
  const home = join(tempFolder(), 'new', 'state')
  const seen = await inProcesses(
    4,
    `const { config, routes } = new settings.Settings(${JSON.stringify(home)})
     console.log(config.ownerPassword, config.staticToken, routes[0].bindingKey)`,
  )
  const { ownerPassword, staticToken } = readConfig(home)
  for (const { stdout } of seen)
    expect(stdout.trim()).toBe(`${ownerPassword} ${staticToken} ${readRoutes(home)[0].bindingKey}`)
  expect(readdirSync(home).sort()).toEqual(['config.json', 'model-bindings.json'])
  expect(new Settings(tempFolder()).config.staticToken).not.toBe(staticToken)
})

test.skipIf(process.platform === 'win32')('the folder and its files become owner-only (POSIX modes)', () => {
  const home = makeHome()
  rmSync(routesFile(home))
  chmodSync(home, 0o755)
  chmodSync(configFile(home), 0o644)
  new Settings(home)
  const modes = [home, configFile(home), routesFile(home)].map((path) => statSync(path).mode & 0o777)
  expect(modes).toEqual([0o700, 0o600, 0o600])
})

test('an edit keeps comments, indentation, line ends and a link', async () => {
  const home = makeHome()
  const real = join(tempFolder(), 'dotfile.json')
  const lines = [
    '{',
    '\t// mine',
    `\t"ownerPassword": "${OWNER_PASSWORD}", /* old */`,
    `\t"staticToken": "${STATIC_TOKEN}",`,
  ]
  writeFileSync(real, [...lines, '\t"port": 1', '}'].join('\r\n'))
  rmSync(configFile(home))
  symlinkSync(real, configFile(home))
  await editConfig(home, (config) => {
    config.port = 2
    config.timeouts = { holdSeconds: 3 }
  })
  const added = ['\t"port": 2,', '\t"timeouts": {', '\t\t"holdSeconds": 3', '\t}', '}']
  expect(readFileSync(real, 'utf8')).toBe([...lines, ...added].join('\r\n'))
  expect(lstatSync(configFile(home)).isSymbolicLink()).toBe(true)
  expect(await editConfig(home, (config) => delete config.port)).toMatchObject({ port: 7688 })
})

test('an edit that is not valid changes nothing', async () => {
  const home = makeHome()
  const before = readFileSync(routesFile(home), 'utf8')
  await expect(editRoutes(home, (routes) => routes.push({ ...routes[0] }))).rejects.toThrow('repeat routes[0]')
  expect(readFileSync(routesFile(home), 'utf8')).toBe(before)
})

test('edits from several processes all survive', async () => {
  const home = makeHome()
  await inProcesses(
    4,
    `await settings.editRoutes(${JSON.stringify(home)}, (routes) =>
       routes.push({ modelId: 'm' + index, reasoningEffort: 'high', bindingKey: 'the-key-of-route-' + index }))`,
  )
  expect(
    readRoutes(home)
      .map((route) => route.modelId)
      .sort(),
  ).toEqual(['chatgpt', 'm0', 'm1', 'm2', 'm3'])
  expect(await editRoutes(home, (routes) => routes.splice(1))).toMatchObject([{ modelId: 'chatgpt' }])
})

test('a file that an editor replaces is noticed without any call', async () => {
  const home = makeHome()
  const settings = new Settings(home)
  onTestFinished(settings.watch())
  const changed = once(settings, 'change')
  // The watcher takes its first look in the background, so the save is repeated until it has one to compare with.
  const saving = setInterval(
    () => renameSync(routesFile(makeHome({ home: scratch, routes: [LOW] })), routesFile(home)),
    100,
  )
  const scratch = tempFolder()
  await changed.finally(() => clearInterval(saving))
  expect(settings.routes).toMatchObject([{ id: 'chatgpt/low' }])
})

test('a running daemon applies good edits at once, and reports the others', async () => {
  const daemon = await serve()
  const status = () => daemon.control('GET', '/v1/status')
  const routeIds = async () => (await status()).routes.map((route) => route.id)

  await editRoutes(daemon.home, (routes) => routes.push(LOW))
  expect(await routeIds()).toEqual(['chatgpt/high', 'chatgpt/low'])

  const good = readFileSync(routesFile(daemon.home), 'utf8')
  writeFileSync(routesFile(daemon.home), good.replace('modelId', 'modleId'))
  expect((await status()).problems).toContainEqual(expect.stringMatching(/Did you mean modelId\?.*last good version/s))
  expect(await routeIds()).toEqual(['chatgpt/high', 'chatgpt/low'])
  await expect.poll(daemon.output).toContain('Did you mean modelId?')

  rmSync(routesFile(daemon.home))
  expect((await status()).problems).toContainEqual(expect.stringContaining('model-bindings.json is missing'))
  writeFileSync(routesFile(daemon.home), good)
  expect((await status()).problems.join()).not.toContain('model-bindings.json')
})

test('a key that needs a restart keeps its value, and the rest of the edit applies', async () => {
  const home = makeHome()
  const settings = new Settings(home)
  await editConfig(home, (config) => Object.assign(config, { port: 81, timeouts: { holdSeconds: 0.5 } }))
  settings.refresh()
  expect(settings.config).toMatchObject({ port: 0, timeouts: { holdSeconds: 0.5 } })
  expect(settings.unapplied).toEqual({ faults: [], heldBack: ['port'] })
  await editConfig(home, (config) => Object.assign(config, { port: 0 }))
  settings.refresh()
  expect(settings.unapplied).toEqual({ faults: [], heldBack: [] })
})
