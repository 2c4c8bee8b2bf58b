import { once } from 'node:events'
import {
  appendFileSync,
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { stringify } from 'smol-toml'
import { expect, onTestFinished, test } from 'vitest'
import { findDaemon } from '../../src/contract/control-client.ts'
import { eventually, openThread, startAppServer } from '../support/codex.ts'
import { startProxy } from '../support/proxy.ts'
import { codexUser, ROOT, withRegistry } from './user.ts'

const SETUP = ['setup', 'codex', '--yes', '--no-service']

async function succeeds(command) {
  const { code, output } = await command
  expect(code, output).toBe(0)
  return output
}

/** With nothing but what set-up wrote, Codex delegates a task and is woken with its result. */
async function expectWorking(user) {
  const thread = await openThread(await startAppServer(user.env), user.model, { cwd: user.cwd })
  await thread.turn({ tool: 'dsh_start', args: { task: 'alpha', cwd: user.cwd } })
  await eventually(user.model.completions).toMatchObject([{ answer: 'alpha is done' }])
  expect(JSON.stringify(user.model.requests[0].input)).toContain('delegate-to-dsh')
}

async function expectUntouched(user) {
  expect(user.config()).toBe(user.original)
  expect(existsSync(user.skill)).toBe(false)
  expect(existsSync(join(user.home, 'clients.json'))).toBe(false)
  expect((await user.cli(['status'])).code).toBe(3)
}

test('set-up in a home with spaces and non-ASCII letters works, repeats, and is undone', async () => {
  const user = await codexUser()
  const output = await succeeds(user.cli(['setup', 'codex', '--yes']))
  expect(output).toContain('DEEPSEEK_API_KEY is set only in this shell')
  writeFileSync(join(user.env.DSH_HOME, '.env'), 'DEEPSEEK_API_KEY=saved-key\n')
  expect(user.calls('systemctl').join()).toContain('enable')
  const written = user.config()
  expect(written.startsWith(user.original)).toBe(true)
  expect(written).not.toContain(readFileSync(join(user.home, 'agents-token'), 'utf8'))
  expect(await succeeds(user.cli(SETUP))).not.toContain('warn')
  expect(user.config()).toBe(written)

  const { checks } = await user.doctor()
  const ours = checks.filter(({ id }) => /^(codex|agents$|agents\.account)/.test(id))
  expect(ours.map(({ status }) => status)).toEqual(Array(7).fill('ok'))

  // Codex starts it again.
  await user.cli(['stop'])
  await expectWorking(user)

  // From a shell that knows nothing of that Codex home.
  await succeeds(user.cli(['uninstall', '--yes'], { CODEX_HOME: join(user.folder, 'elsewhere') }))
  await expectUntouched(user)
  expect(user.calls('systemctl').join()).toContain('disable')
})

test('a proxy that is set after set-up gets nothing of ours from Codex', async () => {
  const [user, proxy] = [await codexUser(), await startProxy()]
  await succeeds(user.cli(SETUP))
  await user.cli(['stop'])
  // The models are on loopback too, where Codex would call its own through the proxy.
  writeFileSync(user.file, user.config().replace(user.model.url, user.model.url.replace('127.0.0.1', 'localhost')))
  Object.assign(user.env, proxy.env, { NO_PROXY: 'localhost', no_proxy: 'localhost' })
  await expectWorking(user)
  expect(proxy.seen.filter((url) => url.includes('127.0.0.1'))).toEqual([])
})

test('the HTTP entry of 0.1.0 fails the doctor uncalled, and plain `setup` replaces it', async () => {
  const user = await codexUser()
  await succeeds(user.cli(SETUP))
  const dsh = {
    url: `http://127.0.0.1:${findDaemon(user.home).controlPort}/agents-mcp`,
    http_headers: { 'x-dsh-fusion-home': encodeURIComponent(user.home) },
    http_headers_helper: join(user.home, 'private', 'helpers', 'codex'),
    http_headers_helper_env_vars: ['DSH_HOME', 'MINE'],
    tool_timeout_sec: 99,
  }
  writeFileSync(user.file, user.original + stringify({ mcp_servers: { dsh } }))
  expect((await user.doctor())['codex.mcp']).toMatchObject({
    status: 'fail',
    message: expect.stringContaining('proxy'),
  })
  await succeeds(user.cli(['setup', '--yes']))
  expect(user.config()).toMatch(/"MINE"[\s\S]*tool_timeout_sec = 99/)
  await expectWorking(user)
})

test('through npx, with no fixed port, what is registered outlives the cache', async () => {
  const user = await codexUser({ config: { controlPort: 0 } })
  const cache = join(user.folder, '.npm', '_npx')
  const unpacked = join(cache, 'a1b2', 'node_modules', 'dsh-fusion')
  for (const name of ['bin', 'dist', 'skills', 'package.json']) {
    cpSync(join(ROOT, name), join(unpacked, name), { recursive: true })
  }
  symlinkSync(join(ROOT, 'node_modules'), join(unpacked, 'node_modules'))
  await succeeds(user.node([join(unpacked, 'bin', 'dsh-fusion.mjs'), ...SETUP]))
  expect(user.calls('systemctl')).toEqual([])
  expect(user.config()).toMatch(/^command = /m)
  rmSync(cache, { recursive: true })
  await user.cli(['stop'])
  await expectWorking(user)
})

test('with no DSH and an old Codex, private copies are installed, launched and removed', async () => {
  const user = await codexUser({ codex: false, dsh: false })
  user.program('codex', '[ "$1" = --version ] && echo "codex-cli 0.40.0"')
  expect((await user.cli(['dsh', '--version'])).output).toContain('setup codex')
  rmSync(user.file)
  user.env.DEEPSEEK_API_KEY = ''
  const packages = await withRegistry(user)

  const { pnpm } = packages
  delete packages.pnpm
  expect(await user.cli(SETUP)).toMatchObject({ code: 1, stderr: expect.stringContaining('could not install pnpm') })
  expect(readdirSync(join(user.home, 'private'))).toEqual([])

  packages.pnpm = pnpm
  const output = await succeeds(user.cli(SETUP))
  expect(output).toContain('Codex 0.40.0 is too old')
  expect(output).toMatch(/not signed in.*dsh-fusion codex login/)
  expect(output).toMatch(/DSH has no API key .* by default/)
  expect(await succeeds(user.cli(['codex', '--version']))).toMatch(/codex-cli 0\.1\d\d/)
  expect(await succeeds(user.cli(['codex', '--help']))).toContain('Codex CLI')
  expect((await user.cli(['codex', 'login', 'status'])).code).toBe(1)
  expect(await succeeds(user.cli(['dsh', '--version']))).toContain('0.1.0-rc.8')

  await succeeds(user.cli(['uninstall', '--yes']))
  expect(existsSync(join(user.home, 'private'))).toBe(false)
  expect(existsSync(user.file)).toBe(false)
})

test('a busy port is reported before anything is downloaded', async () => {
  const holder = createServer()
  onTestFinished(() => void holder.close())
  await once(holder.listen(0, '127.0.0.1'), 'listening')
  const user = await codexUser({ codex: false, dsh: false, config: { port: holder.address().port } })
  await withRegistry(user)
  const { code, output } = await user.cli(SETUP)
  expect(code).toBe(1)
  expect(output).toContain('is already in use')
  expect(output).not.toContain('Installed')
  await expectUntouched(user)
})

test('a failure at the last step takes every change back', async () => {
  const user = await codexUser()
  user.original = `approval_policy = "whenever"\n${user.original}`
  writeFileSync(user.file, user.original)
  const { code, output } = await user.cli(SETUP)
  expect(code).toBe(1)
  expect(output).toMatch(/Codex rejects .*config\.toml[\s\S]*whenever/)
  await expectUntouched(user)
})

test('a DSH without presets does not pass', async () => {
  const user = await codexUser()
  const hook = `import { registerHooks } from 'node:module'
    registerHooks({ resolve: (name, context, next) => next(name.replace('dsh-agent-presets', '$&-gone'), context) })`
  user.env.NODE_OPTIONS = `--import data:text/javascript,${encodeURIComponent(hook)}`
  const { code, stderr } = await user.cli(SETUP)
  expect(code).toBe(1)
  expect(stderr).toMatch(/presets/i)
  await expectUntouched(user)
})

test.each([
  ['another program', () => 'command = "other-bridge"'],
  ['the dsh-fusion in', (user) => `command = "node"\nenv = { DSH_FUSION_HOME = ${JSON.stringify(user.cwd)} }`],
])('a server named dsh that belongs to %s is neither replaced nor removed', async (whose, entry) => {
  const user = await codexUser()
  user.original += `[mcp_servers.dsh]\n${entry(user)}\n`
  writeFileSync(user.file, user.original)
  expect(await user.cli(SETUP)).toMatchObject({ code: 1, stderr: expect.stringContaining(`belongs to ${whose}`) })
  await succeeds(user.cli(['uninstall', '--yes']))
  await expectUntouched(user)
})

test("doctor finds a moved Node and a lost skill, set-up mends them, and the user's edits survive", async () => {
  const user = await codexUser()
  expect((await user.doctor()).codex.status).toBe('skip')
  user.program('systemctl', 'exit 1')
  expect(await succeeds(user.cli(['setup', 'codex', '--yes']))).toMatch(/warn.*service/)

  writeFileSync(user.file, user.config().replace(/^command = "/m, '$&/gone'))
  rmSync(user.skill)
  await succeeds(user.cli(['codex', 'features', 'disable', 'daemon_auto_start']))
  const broken = await user.doctor()
  expect(broken['codex.mcp']).toMatchObject({ status: 'fail', fix: expect.stringContaining('setup codex') })
  expect([broken['codex.skill'].status, broken['codex.wake'].status]).toEqual(['warn', 'warn'])

  await succeeds(user.cli(SETUP))
  expect(user.config()).toContain(`command = ${JSON.stringify(join(user.bin, 'node'))}`)
  appendFileSync(user.skill, 'Always use effort high.\n')
  expect(await succeeds(user.cli(SETUP))).toContain('has your edits')
  await succeeds(user.cli(['uninstall', '--yes']))
  expect(readFileSync(user.skill, 'utf8')).toContain('Always use effort high.')
})

test('the launcher passes arguments as they are', async () => {
  const user = await codexUser({ codex: false })
  expect(await user.cli(['codex'])).toMatchObject({ code: 1, stderr: expect.stringContaining('setup codex') })
  user.program('codex', 'printf "[%s]" "$@"; exit 7')
  const args = ['-V', 'exec', '--', 'a "b" $c', '']
  expect(await user.cli(['codex', ...args])).toMatchObject({ code: 7, stdout: '[-V][exec][--][a "b" $c][]' })
})
