import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync } from 'node:fs'
import { createServer } from 'node:https'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { chromium } from 'playwright-core'
import { expect, onTestFinished, test } from 'vitest'
import { wakeMessage } from '../../src/contract/prompts.ts'
import { certificate, listen } from '../access/support.ts'
import { restart } from '../dashboard/support.ts'
import { EXTENSION, openPopup, pair, standIn } from '../kit/chatgpt-page/browser.ts'
import { findChromium, OFFLINE_FLAGS } from '../kit/chromium.ts'
import { final, sessionOn } from '../support/asker.ts'
import { launchBrowser } from '../support/browser.ts'
import { BIN, cli, serve, tempFolder } from '../support/daemon.ts'
import { startProxy } from '../support/proxy.ts'
import { brainOf, ROUTE, serveRestful } from './support.ts'

/** Serves stand-in chats from loopback. Returns the flags that make Chromium take that server for chatgpt.com. */
async function serveStandIn(daemon, turns) {
  const brains = {}
  const ending = new AbortController()
  onTestFinished(() => ending.abort())
  const server = createServer(certificate(), async (request, response) => {
    const { method, url, headers } = request
    if (method === 'POST') {
      turns.push({ chat: url, message: await text(request), agent: headers['user-agent'] })
      brains[url] ??= brainOf(daemon, url, () => final(`From ${url}`))
      await brains[url].turn(ending.signal).catch((error) => ending.signal.aborted || Promise.reject(error))
    }
    const runTurn = "<script>runTurn = (body) => fetch('', { method: 'POST', body })</script>"
    response.setHeader('content-type', 'text/html').end(standIn({ layout: 'newer', title: url }) + runTurn)
  })
  const rule = `--host-resolver-rules=MAP chatgpt.com 127.0.0.1:${await listen(server)}, `
  const offline = OFFLINE_FLAGS.map((flag) => flag.replace('--host-resolver-rules=', rule))
  return [...offline, '--ignore-certificate-errors', '--no-sandbox']
}

function runBrowser(home, args, extra = {}) {
  const env = { ...process.env, DSH_FUSION_HOME: home, HOME: tempFolder(), ...extra }
  const child = spawn(process.execPath, [BIN, 'browser', '--executable', findChromium(), ...args], { env })
  const exited = once(child, 'exit')
  let output = ''
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk))
  const stop = async () => {
    child.kill('SIGINT')
    return (await exited)[0]
  }
  onTestFinished(stop)
  return { stop, exited, printed: (words) => expect.poll(() => output).toContain(words) }
}

test('`browser` pairs its own profile, and later reopens and wakes the bound chats headless', async () => {
  const daemon = await serveRestful()
  const turns = []
  const flags = await serveStandIn(daemon, turns)

  // There is no display here, so the first run is headless too, with a debugging port for the user's part.
  const first = runBrowser(daemon.home, ['--', ...flags, '--headless', '--remote-debugging-port=0'])
  await first.printed('The extension is paired')
  const [port] = readFileSync(join(daemon.home, 'browser/profile/DevToolsActivePort'), 'utf8').split('\n')
  const [context] = (await chromium.connectOverCDP(`http://127.0.0.1:${port}`)).contexts()
  await expect.poll(() => context.pages().map((page) => page.url())).toContain('https://chatgpt.com/')
  const popup = await openPopup(context)
  for (const path of ['/c/one', '/g/g-p-project/c/two']) {
    await (await context.newPage()).goto(`https://chatgpt.com${path}`)
    await popup.getByLabel(`Route of ${path}`).selectOption(ROUTE)
  }
  await first.printed('Chat two (chatgpt/high): Ready to wake')
  expect(await first.stop()).toBe(0)

  // No debugger is attached now, and the first chat is a background tab.
  const second = runBrowser(daemon.home, ['--headless', '--', ...flags])
  await second.printed('Chat one (chatgpt/high): Ready to wake')
  await second.printed('Chat two (chatgpt/high): Ready to wake')
  expect(await sessionOn(daemon).ask().outcome).toMatchObject({ decision: { text: 'From /c/one' } })
  expect(turns).toEqual([{ chat: '/c/one', message: wakeMessage(), agent: expect.stringContaining('Headless') }])
  expect((await daemon.control('GET', '/v1/wake')).browsers).toHaveLength(1)

  const restarted = await restart(daemon, () => second.printed('No daemon answers'))
  await restarted.control('POST', '/v1/wake/unpair')
  await second.printed('The browser was unpaired')
  expect((await second.exited)[0]).toBeGreaterThan(0)
})

test("the browser reaches the daemon directly, even with Chromium's own exception for loopback turned off", async () => {
  const [{ home }, proxy] = [await serve(), await startProxy()]
  const flags = [...OFFLINE_FLAGS.filter((flag) => flag !== '--no-proxy-server'), '--no-sandbox', '--headless']
  await runBrowser(home, ['--', ...flags], { ...proxy.env, no_proxy: '<-loopback>' }).printed('The extension is paired')
  await expect.poll(() => proxy.seen).toContain('chatgpt.com:443')
  expect(proxy.seen.filter((url) => url.includes('127.0.0.1'))).toEqual([])
})

test('`browser --pair` gives a code for the popup, and `--unpair` ends that pairing', async () => {
  const { home } = await serve()
  const popup = await openPopup(await launchBrowser({ extension: EXTENSION }))
  const { stdout } = await cli(home, ['browser', '--pair'])
  const [code] = /\d+-\w{16}/.exec(stdout)
  expect(stdout).toContain(EXTENSION)

  await pair(popup, code.slice(0, -3))
  await popup.getByText('not a whole pairing code').waitFor()
  await pair(popup, `${code.slice(0, -16)}${'A'.repeat(16)}`)
  await popup.getByText('wrong, used or over 10 minutes old').waitFor()
  await pair(popup, ` ${code.toLowerCase()} `)
  await popup.getByText('Connected').waitFor()

  expect((await cli(home, ['browser', '--unpair'])).stdout).toBe('Unpaired 1 browser.\n')
  await popup.getByLabel('Pairing code').waitFor()
})

test('`browser` and `open` name what is wrong, and its fix', async () => {
  const { home } = await serve()
  const fails = async (folder, args, words) =>
    expect(await cli(folder, args)).toMatchObject({
      code: expect.toSatisfy(Boolean),
      stderr: expect.stringContaining(words),
    })

  await fails(home, ['browser', '--executable', join(home, 'missing')], '--executable')
  await fails(home, ['browser', '--headless', '--executable', findChromium()], 'without --headless first')
  await fails(home, ['browser', 'pair'], 'not a Chromium flag')
  await fails(tempFolder(), ['open', '--print'], 'dsh-fusion start')
  const asRoot = { env: { NODE_OPTIONS: '--import=data:text/javascript,process.getuid=()=>0' } }
  expect((await cli(home, ['browser', '--executable', process.execPath], asRoot)).stderr).toContain(
    'without its sandbox',
  )
  expect(existsSync(join(home, 'browser'))).toBe(false)
  // Node stands in for a browser that ends at once: it refuses Chromium's flags.
  await fails(
    home,
    ['browser', '--executable', process.execPath, '--', '--no-sandbox'],
    'ended before the extension paired',
  )
})
