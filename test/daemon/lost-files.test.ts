import { cpSync, existsSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { addressFile, configFile } from '../../src/config/state-folder.ts'
import { statusReport } from '../../src/daemon/inspect.ts'
import { supervisorFile } from '../../src/daemon/supervisor-link.ts'
import { chatWith } from '../support/brain.ts'
import { BIN, cli, makeHome, serve, tempFolder } from '../support/daemon.ts'
import { cliThrough } from '../support/disk.ts'
import { DSH_MODULES, dshEnv } from '../support/dsh.ts'
import { background, backgroundCli, isRunning, managedHome } from './support.ts'

/** Windows deletes no file that is open or running. */
const posixTest = test.skipIf(process.platform === 'win32')

/** The daemon and its supervisor, which the test ends itself if no command could. */
async function processesOf(home) {
  const { pid, supervisor } = await statusReport(home)
  const pids = [pid, supervisor.pid]
  onTestFinished(() => {
    for (const each of pids.filter(isRunning)) process.kill(each)
  })
  return pids
}

async function started(home = managedHome()) {
  await cli(home, ['start'])
  return { home, pids: await processesOf(home) }
}

const expectEnded = (pids) => expect.poll(() => pids.filter(isRunning)).toEqual([])

/** Some builds load libraries from the folder beside their own. */
function spareNode() {
  const prefix = tempFolder()
  const node = join(prefix, 'bin', 'node')
  cpSync(process.execPath, node)
  symlinkSync(join(process.execPath, '..', '..', 'lib'), join(prefix, 'lib'))
  return node
}

posixTest.for([
  ['its state folder is deleted', (home) => rmSync(home, { recursive: true })],
  ['its state folder is moved', (home) => renameSync(home, join(tempFolder(), 'moved'))],
  ['its journal is deleted', (home) => rmSync(join(home, 'journal.sqlite'))],
])('the daemon and its supervisor end when %s', async ([, lose]) => {
  const { home, pids } = await started()
  lose(home)
  await expectEnded(pids)
  expect(existsSync(addressFile(home))).toBe(false)
})

posixTest('a daemon that ends late leaves alone the one in a folder made anew', async () => {
  const old = await serve()
  process.kill(old.pid, 'SIGSTOP')
  rmSync(old.home, { recursive: true })
  const fresh = await serve(makeHome({ home: old.home })).finally(() => process.kill(old.pid, 'SIGCONT'))
  await expectEnded([old.pid])
  expect(old.output()).toContain('state folder has been deleted')
  expect(await statusReport(old.home)).toMatchObject({ pid: fresh.pid, problems: [] })
  expect(existsSync(join(old.home, 'journal.sqlite-wal'))).toBe(true)
})

posixTest('a supervisor that waits for a corrected config ends with its folder', async () => {
  const home = makeHome()
  writeFileSync(configFile(home), '{')
  const service = backgroundCli(home, ['start', '--foreground'])
  await expect.poll(service.output).toContain('config.json')
  rmSync(home, { recursive: true })
  await expect.poll(() => service.child.exitCode).toBe(0)
})

test('deleted address files come back, so that `stop` works', async () => {
  const { home, pids } = await started()
  const files = [addressFile(home), supervisorFile(home)]
  for (const file of files) rmSync(file)
  await expect.poll(() => files.every((file) => existsSync(file))).toBe(true)
  expect((await cli(home, ['stop'])).stdout).toContain('has stopped')
  await expectEnded(pids)
})

posixTest('a removed Node is named by agents and by `status`, and `restart` mends it', async () => {
  const [home, node] = [managedHome(), spareNode()]
  const env = { ...dshEnv(), DSH_NODE_MODULES: DSH_MODULES }
  await cliThrough([node], home, ['start'], env)
  rmSync(node)
  const startAgent = () => cli(home, ['agents', 'start', '--task', 'Go', '--cwd', tempFolder(), '--provider', 'fusion'])
  const advice = /The Node that started dsh-fusion has been removed.*`dsh-fusion restart`/
  expect(await startAgent()).toMatchObject({ code: 1, stderr: expect.stringMatching(advice) })
  expect((await cli(home, ['status'])).stdout).toMatch(advice)

  expect(await cli(home, ['restart'], { env })).toMatchObject({ code: 0, stderr: '' })
  expect(await startAgent()).toMatchObject({ code: 0 })
})

posixTest.for(['restart', 'start'])("`%s` gives a login service's supervisor another Node", async (command) => {
  const [home, node] = [managedHome(), spareNode()]
  const service = background([BIN, 'start', '--foreground'], { DSH_FUSION_HOME: home }, node)
  await expect.poll(service.output).toContain('is serving')
  rmSync(node)
  if (command === 'start') {
    process.kill((await statusReport(home)).pid, 'SIGKILL')
    await expect.poll(service.output).toContain('The Node that started dsh-fusion has been removed')
  }
  expect(await cli(home, [command])).toMatchObject({ code: 0, stderr: '' })
  expect(await statusReport(home)).toMatchObject({ running: true, supervisor: { pid: service.child.pid } })
})

posixTest.for(['dist', 'node_modules'])(
  'a first call while a reinstall has taken %s spoils no later one',
  async (name) => {
    const [home, copy] = [makeHome(), tempFolder()]
    const original = (path) => join(BIN, '..', '..', path)
    for (const path of ['bin', 'dist', 'brain-prompts', 'package.json']) {
      cpSync(original(path), join(copy, path), { recursive: true })
    }
    symlinkSync(original('node_modules'), join(copy, 'node_modules'))
    const daemon = background([join(copy, 'bin', 'dsh-fusion.mjs'), 'serve'], { DSH_FUSION_HOME: home })
    await expect.poll(daemon.output).toContain('serving')
    const url = `http://127.0.0.1:${(await statusReport(home)).port}`
    const call = () => chatWith({ url }, { bindingKey: 'wrong' }).wait()

    renameSync(join(copy, name), join(copy, 'away'))
    await call().catch(() => {})
    renameSync(join(copy, 'away'), join(copy, name))
    expect((await call()).header.error).toBe('wrong_key')
  },
)
