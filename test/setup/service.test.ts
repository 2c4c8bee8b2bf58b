import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, onTestFinished, vi } from 'vitest'
import { scheduledTask } from '../../src/cli/integrations/service/definitions.ts'
import { managerFor } from '../../src/cli/integrations/service/managers.ts'
import { checkService, installService, uninstallService } from '../../src/cli/integrations/service/service.ts'
import { newPage } from '../support/browser.ts'
import { newUser, posixTest, printed, systemdTest } from './user.ts'

const AWKWARD = `Zoë 山田 & "Co's" <100%h> $HOME`
const unitOf = (user) => join(user.folder, '.config/systemd/user/dsh-fusion.service')

function becomeUser(user) {
  for (const [name, value] of Object.entries({ ...user.env, XDG_CONFIG_HOME: '' })) vi.stubEnv(name, value)
  onTestFinished(() => void vi.unstubAllEnvs())
}

/** The texts of the elements that `selector` finds, by a real XML parser. */
async function xmlTexts(text, selector) {
  const page = await newPage()
  return page.evaluate(
    ([source, query]) => {
      const parsed = new DOMParser().parseFromString(source, 'application/xml')
      if (parsed.querySelector('parsererror')) throw new Error(parsed.querySelector('parsererror').textContent)
      return [...parsed.querySelectorAll(query)].map((element) => element.textContent)
    },
    [text, selector],
  )
}

systemdTest(
  'systemd reads the unit as meant, and its command serves the right state folder with no variables set',
  async () => {
    const user = newUser({ name: AWKWARD })
    const installed = await user.cli(['service', 'install'], { DEEPSEEK_API_KEY: 'a-key-of-the-shell' })
    expect(installed).toMatchObject({ code: 0, stdout: expect.stringContaining('systemd: dsh-fusion') })
    expect(user.calls('systemctl')).toEqual(['--user daemon-reload', '--user enable --now dsh-fusion.service'])
    const launcher = join(user.home, 'service.mjs')
    expect(statSync(launcher).mode & 0o777).toBe(0o600)
    expect(readFileSync(launcher, 'utf8')).not.toContain('a-key-of-the-shell')

    // At this log level it prints the command as it has parsed it, quoted for a shell.
    const verify = spawnSync('systemd-analyze', ['verify', '--man=no', unitOf(user)], {
      encoding: 'utf8',
      env: { ...user.env, SYSTEMD_LOG_LEVEL: 'debug' },
    })
    expect(verify.error, 'This test needs systemd-analyze. On Debian: apt-get install systemd').toBeUndefined()
    expect(verify.status).toBe(0)
    const line = /Command Line: (.*)/.exec(verify.stdout)[1]
    const words = spawnSync('sh', ['-c', `printf '%s\\n' ${line}`], { encoding: 'utf8' }).stdout
    // systemd turns $$ into $ when it starts the command.
    const command = words.trimEnd().replaceAll('$$', '$').split('\n')
    expect(command).toEqual([
      '/bin/sh',
      '-c',
      'exec "$@"',
      'sh',
      join(user.bin, 'node'),
      launcher,
      'start',
      '--foreground',
    ])

    const service = user.node(command.slice(5), { HOME: user.bin, PATH: '', DSH_HOME: '' })
    await printed(service, 'serving')
    expect((await user.cli(['status'])).code).toBe(0)
    await user.cli(['stop'])
    expect((await service).code).toBe(0)

    expect((await user.cli(['service', 'uninstall'])).stdout).toContain('no longer starts')
    expect([unitOf(user), launcher].filter(existsSync)).toEqual([])
    expect(user.calls('systemctl').at(-1)).toBe('--user disable dsh-fusion.service')
  },
)

systemdTest("another install's service is left alone", async () => {
  const user = newUser()
  mkdirSync(dirname(unitOf(user)), { recursive: true })
  writeFileSync(unitOf(user), '[Service]\nExecStart=/opt/other\n')
  expect(await user.cli(['service', 'install'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('another install'),
  })
  expect((await user.cli(['uninstall'])).code).toBe(0)
  expect(user.calls('systemctl')).toEqual([])

  const second = { DSH_FUSION_HOME: join(user.folder, 'second') }
  expect((await user.cli(['service', 'install'], second)).stdout).toMatch(/dsh-fusion-[0-9a-f]{8}/)
  expect((await user.cli(['service', 'uninstall'], second)).stdout).toContain('no longer starts')
  expect(readFileSync(unitOf(user), 'utf8')).toBe('[Service]\nExecStart=/opt/other\n')
})

systemdTest('with no systemd session it names the fix and leaves nothing', async () => {
  const user = newUser()
  writeFileSync(join(user.bin, 'systemctl.fails'), '')
  const { code, stderr } = await user.cli(['service', 'install'])
  expect(code).toBe(1)
  expect(stderr).toMatch(/login script\.\nno session/)
  expect([unitOf(user), join(user.home, 'service.mjs')].filter(existsSync)).toEqual([])
})

posixTest('launchd gets each path as one argument, and a second install does not end the daemon', async () => {
  const user = newUser({ name: AWKWARD })
  becomeUser(user)
  const manager = managerFor(user.home, 'darwin')
  await installService(user.home, manager)
  await installService(user.home, manager)
  expect(manager.file).toBe(join(user.folder, 'Library/LaunchAgents/dsh-fusion.plist'))
  expect(await xmlTexts(readFileSync(manager.file, 'utf8'), 'array > string')).toEqual([
    join(user.bin, 'node'),
    join(user.home, 'service.mjs'),
    'start',
    '--foreground',
  ])
  expect(await checkService(user.home, manager)).toMatchObject({ status: 'ok' })
  rmSync(join(user.bin, 'node'))
  expect(await checkService(user.home, manager)).toMatchObject({
    status: 'fail',
    message: expect.stringContaining('gone'),
  })
  expect(await uninstallService(user.home, manager)).toBe(true)
  expect(user.calls('launchctl').map((call) => call.split(' ')[0])).toEqual(['bootstrap', 'print', 'print', 'bootout'])
})

posixTest('Task Scheduler gets UTF-16 with quoted paths', async () => {
  const user = newUser({ name: "Zoë 山田 & Co's" })
  becomeUser(user)
  const manager = managerFor(user.home, 'win32')
  await installService(user.home, manager)
  const bytes = readFileSync(manager.file)
  expect([...bytes.subarray(0, 2)]).toEqual([0xff, 0xfe])
  expect(await xmlTexts(new TextDecoder('utf-16le').decode(bytes), 'Exec > *')).toEqual([
    `"${join(user.bin, 'node')}"`,
    `"${join(user.home, 'service.mjs')}" start`,
  ])
  expect(await uninstallService(user.home, manager)).toBe(true)
  expect(user.calls('schtasks')).toEqual([
    `/Create /TN ${manager.name} /XML ${manager.file} /F`,
    `/Delete /TN ${manager.name} /F`,
  ])
  const spec = { name: 'n', mark: 'm', node: 'C:\\node.exe', launcher: 'C:\\%TEMP%\\service.mjs' }
  expect(() => scheduledTask(spec, 'zoe')).toThrow(/as a variable/)
})
