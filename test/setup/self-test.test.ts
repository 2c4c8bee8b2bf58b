import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { Script } from '../../src/cli/commands/doctor/self-test/script.ts'
import { faultOf, publicLines } from '../../src/cli/commands/doctor/self-test/verdict.ts'
import { isRunning } from '../daemon/support.ts'
import { installGlobally } from '../kit/dsh/installs.ts'
import { adapterOn } from '../plugin/later-dsh.ts'
import { tempFolder } from '../support/daemon.ts'
import { PLUGIN } from '../support/dsh.ts'
import { newUser, posixTest } from './user.ts'

/** The plugin, with `change` made to its adapter. */
const changed = (change) => `import * as plugin from ${JSON.stringify(PLUGIN.href)}
export const inject = ['llm']
export const apply = (ctx) => plugin.apply({
  baseUrl: ctx.baseUrl,
  llm: { registerAdapter: (ids, adapter) => ctx.llm.registerAdapter(ids, { ...adapter, ${change} }) },
})`

posixTest(
  'setup proves real DSH, and `doctor --dsh` names each fault in words that hold nothing private',
  { timeout: 600_000 },
  async () => {
    const user = newUser()
    const TMPDIR = tempFolder()
    const setup = await user.cli(['setup', '--yes'], { DSH_FUSION_NO_SELF_TEST: undefined, TMPDIR })
    expect(setup.output).toContain('DSH 0.1.0-rc.8 did a read, an edit, a command, a failure and an answer')
    expect(setup.code).toBe(0)
    expect(readdirSync(TMPDIR).filter((name) => name.startsWith('dsh-fusion'))).toEqual([])
    expect(readdirSync(user.env.DSH_HOME)).not.toContain('sessions')
    expect(JSON.parse((await user.cli(['requests', 'list', '--json'])).stdout)).toEqual([])

    const loader = (name) => user.profile('headless', 'node_modules', 'dsh-fusion', name)
    async function reportWith(name, content) {
      const good = readFileSync(loader(name), 'utf8')
      writeFileSync(loader(name), typeof content === 'function' ? content(good) : content)
      const { code, stdout } = await user.cli(['doctor', '--dsh'])
      writeFileSync(loader(name), good)
      expect(code).toBe(1)
      expect(stdout).not.toMatch(/Zo|山田|\/tmp/)
      return stdout
    }
    const gone = (script) => script.replace('dist/dsh/index.js', 'dist/dsh/gone.js')
    expect(await reportWith('index.js', gone)).toMatch(/step "plugin"\. The plugin is broken.*gone\.js/s)
    expect(await reportWith('cordis.patch.yml', '[]')).toContain(`step "bundle". DSH skipped the plugin's bundle.`)
    expect(await reportWith('index.js', changed('providerInfo: () => ({})'))).toMatch(
      /step "adapter"\. DSH refused.*metadata/s,
    )
    expect(await reportWith('index.js', changed('stream: undefined'))).toMatch(/step "adapter".*no model call came/s)
  },
)

/** A user whose headless profile has the plugin, and whose DSH is `script`. */
async function userRunning(script) {
  const user = newUser({ dsh: false })
  installGlobally(user)
  expect((await user.cli(['setup', '--yes'])).code).toBe(0)
  writeFileSync(join(user.bin, 'dsh'), `#!/usr/bin/env node\n${script}`)
  return user
}

posixTest('a self-test that is interrupted leaves no folder and no DSH', async () => {
  const pidFile = join(tempFolder(), 'pid')
  // Like DSH, it takes its time over a signal, and makes its folders as it needs them.
  const user = await userRunning(`const fs = require('node:fs')
    process.on('SIGINT', () => {})
    fs.writeFileSync(${JSON.stringify(pidFile)}, String(process.pid))
    setInterval(() => fs.mkdirSync(process.env.DSH_HOME, { recursive: true }), 200)
    setTimeout(() => process.exit(), 120_000)`)
  for (const [signal, code] of Object.entries({ SIGINT: 130, SIGTERM: 143 })) {
    const TMPDIR = tempFolder()
    writeFileSync(pidFile, '')
    const doctor = user.cli(['doctor', '--dsh'], { TMPDIR })
    const pid = await vi.waitUntil(() => Number(readFileSync(pidFile, 'utf8')), 60_000)
    doctor.child.kill(signal)
    const ended = await doctor
    expect(readdirSync(TMPDIR).filter((name) => name.startsWith('dsh-fusion'))).toEqual([])
    expect(ended.code).toBe(code)
    await vi.waitUntil(() => !isRunning(pid), 30_000)
  }
})

posixTest('a profile that cannot boot fails, though its copy would, and the report does not name it', async () => {
  const user = await userRunning('')
  const twice = '[{ insert: [{ id: dsh-fusion, name: dsh-fusion }] }]'
  for (const [file, text] of Object.entries({ 'cordis.patch.yml': twice, 'package.json': '{' })) {
    writeFileSync(user.profile('headless', file), text)
    const { code, stdout } = await user.cli(['doctor', '--dsh'])
    expect([code, stdout]).toEqual([1, expect.stringContaining('wrongly listed')])
    expect(stdout).not.toMatch(/Zo|山田|\/tmp/)
  }
})

test.for([
  ['bundle', { ok: true, output: 'dsh: skipping profile bundle "dsh-fusion": Error: it is unreadable' }],
  ['bundle', { ok: true, output: '' }],
  ['start', { ok: false, output: 'This DSH needs a newer Node.' }],
])('a DSH that never loads the plugin fails at %s, whatever its exit code', ([step, run]) => {
  expect(faultOf(run, undefined, new Script(''))).toMatchObject({ step })
})

test('a sequence that goes on after a failure fails the test', () => {
  const project = tempFolder()
  const script = new Script(project)
  const entries = []
  const next = (note, ...outputs) => {
    writeFileSync(join(project, 'note.txt'), note)
    for (const text of outputs) entries.push({ role: 'result', number: entries.length + 1, text })
    script.decide({ entries })
  }
  next('state-first')
  next('state-first', '1: state-first')
  next('state-edited', 'Edited.', 'state-edited')
  expect(script.fault).toBeUndefined()
  next('state-wrong', 'exit status 3', 'Edited.')
  expect(script.fault).toMatchObject({ step: 'failure', problem: expect.stringContaining('went on') })
})

test.for([
  ["Error: no 'C:\\Users\\Ann Lee\\app\\index.js' here", "Error: no '…/index.js' here"],
  ['Error in load (/Volumes/Acme (client)/dsh/x.js:3)', 'Error in load (…/x.js:3)'],
  ['Error in file:///srv/Ann%20Lee/x.js:3', 'Error in …/x.js:3'],
  ['Error: @deepseek-ai/dsh-llm cannot read /data/Ann (work)/a.yml', 'Error: @deepseek-ai/dsh-llm cannot read …/a.yml'],
])('a report keeps only the last name of a path: %s', ([line, shown]) => {
  expect(publicLines(line, ['/data/Ann (work)'])).toEqual([shown])
})

posixTest('Desktop cannot be run, so its plugin reports in', async () => {
  const user = newUser({ dsh: 'profiles' })
  expect((await user.doctor()).loaded.status).toBe('skip')
  const installAnchor = join(user.folder, 'package.json')
  writeFileSync(installAnchor, '{"version":"0.2.2"}')
  await adapterOn(user, { get: (name) => (name === 'profileContext' ? { name: 'desktop', installAnchor } : undefined) })
  expect((await user.doctor())['loaded:desktop']).toMatchObject({
    status: 'ok',
    message: expect.stringContaining('DSH 0.2.2'),
  })
})
