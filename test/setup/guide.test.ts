import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { expect, onTestFinished } from 'vitest'
import which from 'which'
import { readConfig, readRoutes } from '../../src/config/config-files.ts'
import { addressFile } from '../../src/config/state-folder.ts'
import { CHATGPT_STEPS } from '../../src/contract/words/chatgpt-steps.ts'
import { newClient } from '../access/support.ts'
import { codexUser, withRegistry } from '../codex/user.ts'
import { BIN, BINDING_KEY, OWNER_PASSWORD, tempFolder } from '../support/daemon.ts'
import { startSubject } from './subject.ts'
import { withTailscale } from './tailscale.ts'
import { newUser, posixTest } from './user.ts'

/** Runs the CLI in a real terminal, which stays open to show the exit code. It needs tmux. */
function inTerminal(user, args) {
  const socket = join(tempFolder(), 'tmux')
  const tmux = (...words) =>
    execFileSync(which.sync('tmux'), ['-u', '-S', socket, ...words], { env: user.env, encoding: 'utf8' })
  const command = ['sh', '-c', '"$@"; echo "exit $?"; read -r _', 'sh', process.execPath, BIN, ...args]
  tmux('new-session', '-d', '-x', '80', '-y', '300', ...command)
  onTestFinished(() => void tmux('kill-server'))
  const screen = () => tmux('capture-pane', '-p', '-J').trimEnd()
  const shows = (text) => expect.poll(screen, { timeout: 60_000, interval: 100 }).toMatch(text)
  return {
    screen,
    shows,
    press: (...keys) => tmux('send-keys', ...keys),
    /** Waits until `question` is the open one. */
    async answer(question, ...keys) {
      await shows(new RegExp(`[◆▲]  ${question}[^◆◇]*└[^◆◇]*$`))
      tmux('send-keys', ...keys)
    },
  }
}

/** Stands in for a tunnel: what the user's commands fetch from `origin` goes to their daemon's public port. */
function tunnelToLoopback(user, origin) {
  const hook = join(user.folder, 'hook.mjs')
  writeFileSync(
    hook,
    `import { readFileSync } from 'node:fs'
    import { createRequire } from 'node:module'
    const port = () => JSON.parse(readFileSync(${JSON.stringify(addressFile(user.home))}, 'utf8')).port
    const undici = createRequire(${JSON.stringify(import.meta.url)})('undici')
    const real = undici.fetch
    undici.fetch = (url, init) =>
      real(String(url).startsWith('${origin}') ? 'http://127.0.0.1:' + port() + new URL(url).pathname : url, init)`,
  )
  user.env.NODE_OPTIONS = `--import=${pathToFileURL(hook)}`
}

posixTest('a newcomer is led from nothing to a probed chat', async () => {
  const user = newUser({ config: { notifications: true } })
  user.program('notify-send', 'echo "no session bus" >&2; exit 1')
  user.program('osascript', 'echo "no session bus" >&2; exit 1')
  const terminal = inTerminal(user, ['setup'])
  await terminal.answer('Start the daemon at each login', 'Enter')
  await terminal.answer('Also let Codex', 'Enter')
  await terminal.answer('ChatGPT needs a public', 'Down', 'Down', 'Down', 'Enter')
  await terminal.answer('Its public address', 'http://box.example', 'Enter')
  await terminal.shows('starts with https://')
  const { url } = user.daemon()
  terminal.press('C-u', url, 'Enter')
  await terminal.answer('Make chatgpt the default', 'Enter')
  await terminal.shows(`\n${url}/brain-mcp\n`)
  expect(terminal.screen()).not.toContain(OWNER_PASSWORD)
  await terminal.answer('Show that password', 'Enter')
  await terminal.shows('Waiting for you to approve')
  expect(terminal.screen()).toContain(OWNER_PASSWORD)

  await (await newClient(url)).login()
  await terminal.shows(new RegExp(`Authorized.*${BINDING_KEY}.*Waiting for the chat to poll`, 's'))
  const brain = startSubject(user.daemon())
  await terminal.shows(/First poll.*First decision/s)
  await terminal.shows('No notification could be sent (no session bus)')
  for (const name of ['notify-send', 'osascript']) user.program(name, 'echo "$*" >> "$(dirname "$0")/notice.calls"')
  await terminal.answer('Send another', 'y')
  await terminal.answer('Did a notification', 'n')
  await terminal.shows('Your system hides them')
  await terminal.answer('Send another', 'y')
  await terminal.answer('Did a notification', 'y')
  expect(user.calls('notice').filter((call) => call.includes('This is how'))).toHaveLength(2)
  await terminal.answer("Measure this chat's limits", 'Enter')
  await terminal.shows('for the next turn')
  brain.wake()
  await terminal.answer('Save them', 'Enter')
  await terminal.shows('exit 0')
  expect(readConfig(user.home).publicUrl).toBe(url)
  expect(readRoutes(user.home)[0].recall).toBe(true)
  expect(terminal.screen()).toMatch(/The daemon starts at login.*default model of DSH's headless/s)
})

posixTest('the guide installs a missing DSH, sets Codex up, and opens a Funnel once it is allowed', async () => {
  const user = await codexUser({ dsh: false })
  await withRegistry(user)
  tunnelToLoopback(user, 'https://box.tailnet.ts.net')
  const tailscale = withTailscale(user, { denied: true })
  const terminal = inTerminal(user, ['setup', '--no-service'])
  await terminal.answer('DSH was not found', 'Enter')
  await terminal.answer('Also let Codex', 'Enter')
  await terminal.answer('ChatGPT needs a public', 'Enter')
  await terminal.shows('--operator=')
  tailscale.set({ denied: false, enable: 'waits' })
  await terminal.answer('ChatGPT needs a public', 'Enter')
  await terminal.shows('\nhttps://login.tailscale.com/f/funnel')
  tailscale.set({ enable: null })
  await terminal.answer('Make chatgpt the default', 'Enter')
  await terminal.shows('\nhttps://box.tailnet.ts.net/brain-mcp\n')
  expect(terminal.screen()).toMatch(/Installed DSH.*headless profile.*Codex boots.*serves OAuth discovery/s)
  expect(user.config()).toContain('[mcp_servers.dsh]')
})

posixTest('a quick tunnel is called before it is shown, and Ctrl-C in a wait leaves the daemon serving', async () => {
  const user = newUser()
  const origin = 'https://a-b-c.trycloudflare.com'
  tunnelToLoopback(user, origin)
  user.program('cloudflared', `echo "T INF |  ${origin}  |"; echo "T INF Registered tunnel connection"; exec sleep 600`)
  const terminal = inTerminal(user, ['setup', '--no-service'])
  await terminal.answer('Also let Codex', 'Enter')
  await terminal.answer('ChatGPT needs a public', 'Up', 'Up', 'Enter')
  await terminal.answer('Make chatgpt the default', 'n')
  await terminal.answer('Show that password', 'n')
  await terminal.shows('Waiting for you to approve')
  expect(terminal.screen()).toContain(`${origin} serves OAuth discovery`)
  terminal.press('C-c')
  await terminal.shows(/exit \d+/)
  expect(terminal.screen()).toMatch(/run the command again.*exit 130/s)
  expect((await user.cli(['status'])).code).toBe(0)
})

posixTest("OpenAI's tunnel is asked for until its ID and key work, and the key is never shown", async () => {
  const clientCommand = fileURLToPath(new URL('../access/tunnel-client.mjs', import.meta.url))
  const user = newUser({ dsh: 'profiles', config: { tunnel: { clientCommand } } })
  user.env.STAND_IN = tempFolder()
  const [id, refused, apiKey] = [`tunnel_${'0a'.repeat(16)}`, 'bad-key-of-an-openai-tunnel', 'key-of-an-openai-tunnel']
  const terminal = inTerminal(user, ['setup', '--no-service', '--no-default-model'])
  const choose = () => terminal.answer('ChatGPT needs a public', 'Down', 'Enter')
  await terminal.answer('Also let Codex', 'Enter')
  await choose()
  await terminal.answer("The tunnel's ID", 'Enter')
  await choose()
  await terminal.answer("The tunnel's ID", 'tunnel_0a', 'Enter')
  await terminal.shows('32 lowercase letters')
  terminal.press('C-u', id, 'Enter')
  await terminal.answer('The API key', 'short', 'Enter')
  await terminal.shows('Paste all of it')
  terminal.press('C-u', refused, 'Enter')
  await terminal.shows('403')
  await choose()
  await terminal.answer("The tunnel's ID", 'Enter')
  await terminal.answer('The API key', ` ${apiKey} `, 'Enter')
  await terminal.shows('Waiting for the chat to poll')
  expect(terminal.screen()).toContain(`\n${id}\n`)
  expect(terminal.screen().replace(/[│\s]+/g, ' ')).toContain(CHATGPT_STEPS.en.connection.tunnel)
  expect(terminal.screen()).not.toMatch(/key-of-an-openai|ownerPassword/)
  expect(readConfig(user.home).tunnel).toMatchObject({ kind: 'openai', id, apiKey })
})

posixTest('a tunnel that fails and is then put off does not go on trying', async () => {
  const user = newUser()
  user.program('cloudflared', 'echo "failed to request quick Tunnel"; exit 1')
  const terminal = inTerminal(user, ['setup', '--no-service'])
  await terminal.answer('Also let Codex', 'Enter')
  await terminal.answer('ChatGPT needs a public', 'Up', 'Up', 'Enter')
  await terminal.shows('failed to request')
  await terminal.answer('ChatGPT needs a public', 'Up', 'Enter')
  await terminal.shows('exit 0')
  expect(readConfig(user.home).tunnel.kind).toBe('none')
})
