import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect, onTestFinished, vi } from 'vitest'
import { closeFunnel, openFunnel, tailscaleFunnel } from '../../src/cli/integrations/funnel.ts'
import { readConfig } from '../../src/config/config-files.ts'
import { CHATGPT_STEPS } from '../../src/contract/words/chatgpt-steps.ts'
import { STATIC_TOKEN, tempFolder } from '../support/daemon.ts'
import { HOST, withTailscale } from './tailscale.ts'
import { newUser, posixTest } from './user.ts'

const NOTHING = { TCP: {}, Web: {}, AllowFunnel: {} }
const serving = (Handlers, AllowFunnel = {}) => ({
  TCP: { 443: { HTTPS: true } },
  Web: { [`${HOST}:443`]: { Handlers } },
  AllowFunnel,
})

function funnelUser(state) {
  const user = newUser({ dsh: false })
  vi.stubEnv('PATH', user.bin)
  onTestFinished(() => void vi.unstubAllEnvs())
  const guide = { info() {}, copyable() {}, done() {}, warn() {} }
  return {
    ...withTailscale(user, state),
    open: (port = 7688) => openFunnel(guide, user.home, port),
    close: () => closeFunnel(guide, user.home),
    check: () => tailscaleFunnel.check(user.home, true),
    recorded: () => existsSync(join(user.home, 'funnel.json')),
  }
}

posixTest.each([
  ['a private site', serving({ '/': { Proxy: 'http://127.0.0.1:3000' } })],
  ['a private path', serving({ '/files/': { Path: '/srv' } })],
  ['the daemon, for the tailnet alone', serving({ '/': { Proxy: 'http://127.0.0.1:7688' } })],
  ['a command in a terminal', { ...NOTHING, Foreground: { a1: serving({ '/': { Text: 'hi' } }) } }],
])('a port that serves %s is neither changed nor published', async (_what, served) => {
  const funnel = funnelUser({ served })
  expect(await funnel.open()).toBe(`https://${HOST}:8443`)
  expect(funnel.served().AllowFunnel).toEqual({ [`${HOST}:8443`]: true })
  await funnel.close()
  expect(funnel.served()).toEqual(served)
})

posixTest("the user's own Funnel to the daemon is used, and left", async () => {
  const served = serving({ '/': { Proxy: 'http://localhost:7688' } }, { [`${HOST}:443`]: true })
  const funnel = funnelUser({ served })
  expect(await funnel.open()).toBe(`https://${HOST}`)
  await funnel.close()
  expect(funnel.served()).toEqual(served)
})

posixTest("our Funnel follows the daemon's port, and what the user adds or puts in its place stays", async () => {
  const funnel = funnelUser({})
  await funnel.open(7000)
  expect(await funnel.open(7001)).toBe(`https://${HOST}`)
  const theirs = { '/blog': { Proxy: 'http://127.0.0.1:3000' } }
  funnel.set({ served: serving({ ...funnel.served().Web[`${HOST}:443`].Handlers, ...theirs }), backend: null })
  await expect(funnel.close()).rejects.toThrow('was not taken down')
  funnel.set({ backend: 'Running' })
  await funnel.close()
  expect(funnel.served()).toEqual(serving(theirs))

  funnel.set({ served: NOTHING })
  await funnel.open()
  const replaced = serving({ '/': theirs['/blog'] })
  expect(await funnel.check()).toMatchObject({ status: 'ok' })
  funnel.set({ served: replaced })
  expect(await funnel.check()).toMatchObject({ status: 'fail' })
  await funnel.close()
  expect([funnel.served(), funnel.recorded()]).toEqual([replaced, false])
})

posixTest.each([
  [{ denied: true }, 'sudo tailscale set --operator=$USER'],
  [{ enable: 'exits' }, 'Allow it at https://login.tailscale.com/f/funnel?node=n1'],
  [{ backend: 'NeedsLogin' }, 'tailscale up'],
  [{ backend: null }, 'Start it'],
  [{ served: { TCP: { 443: {}, 8443: {}, 10000: {} } } }, 'Free one'],
])('a Funnel that cannot be made names its fix: %j', async (state, fix) => {
  const funnel = funnelUser(state)
  await expect(funnel.open()).rejects.toThrow(fix)
  expect([funnel.served(), funnel.recorded()]).toEqual([state.served, false])
})

posixTest("setup moves between a Funnel and OpenAI's tunnel, and uninstall takes the Funnel down", async () => {
  const clientCommand = fileURLToPath(new URL('../access/tunnel-client.mjs', import.meta.url))
  const user = newUser({ dsh: 'profiles', config: { tunnel: { clientCommand } } })
  user.env.STAND_IN = tempFolder()
  const tailscale = withTailscale(user)
  const setup = (kind, env = {}) => user.cli(['setup', '--yes', '--tunnel', kind], env)
  const funnel = await setup('tailscale')
  for (const text of [
    `\nhttps://${HOST}/brain-mcp\n`,
    'Install the plugin',
    CHATGPT_STEPS.en.pickConnector,
    CHATGPT_STEPS.en.approvals,
  ]) {
    expect(funnel.output).toContain(text)
  }
  expect(await setup('openai')).toMatchObject({ code: 1, stdout: expect.stringContaining('CONTROL_PLANE_TUNNEL_ID') })
  expect(tailscale.served().AllowFunnel).toEqual({ [`${HOST}:443`]: true })

  const [id, key] = [`tunnel_${'0a'.repeat(16)}`, 'key-of-an-openai-tunnel']
  const { code, output } = await setup('openai', { CONTROL_PLANE_TUNNEL_ID: id, CONTROL_PLANE_API_KEY: key })
  expect(code, output).toBe(0)
  for (const text of [`\n${id}\n`, CHATGPT_STEPS.en.connection.tunnel]) expect(output).toContain(text)
  for (const text of [key, STATIC_TOKEN, 'ownerPassword']) expect(output).not.toContain(text)
  expect(tailscale.served()).toEqual(NOTHING)

  await setup('tailscale')
  expect(readConfig(user.home)).toMatchObject({ publicUrl: `https://${HOST}`, tunnel: { kind: 'none' } })
  expect((await user.cli(['uninstall', '--purge'])).stdout).toContain('Took down the Funnel')
  expect([tailscale.served(), existsSync(user.home)]).toEqual([NOTHING, false])
})
