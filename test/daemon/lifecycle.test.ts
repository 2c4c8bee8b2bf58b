import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { pino } from 'pino'
import { expect, test } from 'vitest'
import { editConfig } from '../../src/config/edit-settings.ts'
import { addressFile, configFile } from '../../src/config/state-folder.ts'
import { CONTROL_PROTOCOL } from '../../src/contract/control-client.ts'
import { startDaemon } from '../../src/daemon/app.ts'
import { statusReport } from '../../src/daemon/inspect.ts'
import { logFile } from '../../src/daemon/log-file.ts'
import { backOffMs } from '../../src/daemon/supervisor.ts'
import { supervisorFile } from '../../src/daemon/supervisor-link.ts'
import { sessionOn, user } from '../support/asker.ts'
import { chatWith } from '../support/brain.ts'
import { BINDING_KEY, cli, makeHome, OWNER_PASSWORD, STATIC_TOKEN, serve } from '../support/daemon.ts'
import { background, backgroundCli, isRunning, managedHome, takePort } from './support.ts'

async function started(home = managedHome()) {
  expect(await cli(home, ['start'])).toMatchObject({ code: 0, stdout: expect.stringContaining('is serving') })
  return statusReport(home)
}

async function nextDaemon(home, oldPid) {
  await expect.poll(async () => (await statusReport(home)).pid ?? oldPid).not.toBe(oldPid)
  return statusReport(home)
}

test('start, status, restart and stop', async () => {
  const home = managedHome()
  expect(await cli(home, ['status'])).toMatchObject({ code: 3, stdout: expect.stringContaining('dsh-fusion start') })
  const first = await started(home)

  const text = await cli(home, ['status'])
  expect(text).toMatchObject({ code: 0, stdout: expect.stringContaining('chatgpt/high: no Brain') })
  const json = await cli(home, ['status', '--json'])
  expect(JSON.parse(json.stdout)).toMatchObject({ running: true, pid: first.pid, supervisor: { restarts: 0 } })

  expect((await cli(home, ['restart'])).code).toBe(0)
  const second = await statusReport(home)
  expect(second.running).toBe(true)
  expect(isRunning(first.pid)).toBe(false)

  expect(await cli(home, ['stop'])).toMatchObject({ code: 0, stdout: 'dsh-fusion has stopped.\n' })
  expect(isRunning(second.pid)).toBe(false)
  await expect.poll(() => isRunning(second.supervisor.pid)).toBe(false)
  expect([addressFile(home), supervisorFile(home)].filter(existsSync)).toEqual([])
  expect(await cli(home, ['stop'])).toMatchObject({ code: 0, stdout: 'dsh-fusion is not running.\n' })

  const shown = text.stdout + json.stdout + readFileSync(logFile(home), 'utf8')
  for (const unwanted of [OWNER_PASSWORD, STATIC_TOKEN, BINDING_KEY, 'ExperimentalWarning']) {
    expect(shown).not.toContain(unwanted)
  }
})

test('status says why a request waits and who holds it, and shows no snapshot text', async () => {
  const { home, port } = await started(managedHome({ config: { timeouts: { holdSeconds: 0.2 } } }))
  const { token } = JSON.parse(readFileSync(supervisorFile(home), 'utf8'))
  const { queued, outcome } = sessionOn({ home }, { entries: [user(`private words ${token}`)] }).ask()
  const { message } = await queued
  expect((await cli(home, ['status'])).stdout).toContain(message)

  const chat = chatWith({ url: `http://127.0.0.1:${port}` })
  const reply = await chat.wait()
  expect(JSON.stringify(reply)).toContain('private words')
  expect(JSON.stringify(reply)).not.toContain(token)
  const { stdout } = await cli(home, ['status'])
  expect(stdout).toMatch(/chatgpt\/high: 1 Brain\n +\S+ +thinking/)
  expect(stdout).not.toContain('private words')

  await cli(home, ['restart'])
  const restarted = chatWith({ url: `http://127.0.0.1:${(await statusReport(home)).port}` })
  await restarted.submit(reply.header.nonce, { kind: 'final', text: 'Done.' })
  expect(await outcome).toMatchObject({ type: 'decided' })
})

test('starts at the same moment give one daemon', async () => {
  const home = managedHome()
  const results = await Promise.all([1, 2, 3].map(() => cli(home, ['start'])))
  expect(results.map(({ code }) => code)).toEqual([0, 0, 0])
  expect(results.filter(({ stdout }) => stdout.includes('already running'))).toHaveLength(2)
})

test('a killed daemon comes back each time, and does not outlive a killed supervisor', async () => {
  let status = await started()
  for (const restarts of [1, 2]) {
    process.kill(status.pid, 'SIGKILL')
    status = await nextDaemon(status.home, status.pid)
    expect(status.supervisor.restarts).toBe(restarts)
  }
  process.kill(status.supervisor.pid, 'SIGKILL')
  await expect.poll(() => isRunning(status.pid)).toBe(false)
  expect((await started(status.home)).running).toBe(true)
})

test('the back-off starts at once and is bounded', () => {
  expect([1, 2, 3, 4, 10, 5000].map(backOffMs)).toEqual([0, 200, 400, 800, 30_000, 30_000])
})

test('a bad config stops neither a running daemon nor its supervisor, which waits for the fix', async () => {
  const { home, pid } = await started()
  const good = readFileSync(configFile(home), 'utf8')
  writeFileSync(configFile(home), good.replace('"port"', '"prot"'))
  expect(await cli(home, ['restart'])).toMatchObject({ code: 1, stderr: expect.stringContaining('Did you mean port?') })
  expect((await statusReport(home)).pid).toBe(pid)

  process.kill(pid, 'SIGKILL')
  await expect.poll(async () => (await statusReport(home)).supervisor.failure?.code).toBe('bad_config')
  expect(await cli(home, ['status'])).toMatchObject({ code: 3, stdout: expect.stringContaining('Did you mean port?') })
  writeFileSync(configFile(home), good)
  expect((await nextDaemon(home, pid)).supervisor).toMatchObject({ restarts: 1, failure: null })
})

test('a first start that fails says why, and leaves nothing running', async () => {
  const { port } = await takePort()
  for (const [config, expected] of [
    [{ prot: 1 }, 'Did you mean port?'],
    [{ controlPort: port }, `Port ${port} is already in use`],
  ]) {
    const home = managedHome({ config })
    const { code, stderr } = await cli(home, ['start'])
    expect(code).toBe(1)
    expect(stderr).toContain(expected)
    expect(stderr).toContain(configFile(home))
    expect(await statusReport(home)).toMatchObject({ running: false, supervisor: null })
  }
})

test('a start-up that fails part way lets go of the journal', async () => {
  const home = makeHome({ config: { controlPort: (await takePort()).port } })
  const log = pino({ enabled: false })
  await expect(startDaemon(home, log)).rejects.toThrow('already in use')
  await editConfig(home, (config) => Object.assign(config, { controlPort: 0 }))
  const daemon = await startDaemon(home, log)
  await daemon.close()
  expect(existsSync(addressFile(home))).toBe(false)
})

test('a second `serve` is refused without harm, and `stop` ends the first', async () => {
  const daemon = await serve()
  expect(await cli(daemon.home, ['serve'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Another daemon'),
  })
  expect(await statusReport(daemon.home)).toMatchObject({ pid: daemon.pid, supervisor: null })
  expect((await cli(daemon.home, ['stop'])).stdout).toContain('has stopped')
  await expect.poll(() => isRunning(daemon.pid)).toBe(false)
})

test('stale files that name another program get it no signal', async () => {
  const home = managedHome()
  const { child } = background(['-e', 'setInterval(() => {}, 1000)'])
  const { port } = await takePort()
  const stale = {
    pid: child.pid,
    port,
    controlPort: port,
    token: 'old',
    controlToken: 'old',
    version: '0.1.0',
    protocol: CONTROL_PROTOCOL,
  }
  for (const file of [addressFile, supervisorFile]) writeFileSync(file(home), JSON.stringify(stale))
  expect((await cli(home, ['stop'])).stdout).toContain('not running')
  await started(home)
  expect(isRunning(child.pid)).toBe(true)
})

test('a foreground supervisor waits out a taken port, survives `restart`, and exits with 0 on `stop`', async () => {
  const taken = await takePort()
  const home = managedHome({ config: { port: taken.port } })
  const service = backgroundCli(home, ['start', '--foreground'])
  await expect.poll(service.output).toContain('already in use')
  await editConfig(home, (config) => Object.assign(config, { port: 0 }))
  const { pid } = await nextDaemon(home, 0)

  expect((await cli(home, ['restart'])).code).toBe(0)
  expect(isRunning(pid)).toBe(false)
  expect(await statusReport(home)).toMatchObject({ running: true, supervisor: { pid: service.child.pid } })
  await cli(home, ['stop'])
  expect(await service.exited).toEqual([0, null])
})
