import { setTimeout as delay } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { expect, test } from 'vitest'
import { clientOf, register, send } from '../access/support.ts'
import { openChat } from '../autowake/support.ts'
import { EXTENSION, openPopup, pair } from '../kit/chatgpt-page/browser.ts'
import { serveAgents } from '../support/agents.ts'
import { final, read, result, sessionOn } from '../support/asker.ts'
import { chatWith } from '../support/brain.ts'
import { launchBrowser } from '../support/browser.ts'
import { makeHome } from '../support/daemon.ts'
import { bash, never } from '../support/deepseek.ts'
import { card, headline, openDashboard } from './support.ts'

const FOLDER = fileURLToPath(new URL('../../.cache/screenshots', import.meta.url))
const DESKTOP = { width: 1280, height: 900 }
const LOOKS = { light: ['light', DESKTOP], dark: ['dark', DESKTOP], phone: ['light', { width: 360, height: 740 }] }

async function shoot(page, name, { fullPage = true } = {}) {
  for (const [look, [colorScheme, size]] of Object.entries(LOOKS)) {
    await page.emulateMedia({ colorScheme })
    await page.setViewportSize(size)
    await page.screenshot({ path: `${FOLDER}/${name}-${look}.png`, fullPage })
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(size.width)
  }
  await page.emulateMedia({ colorScheme: 'light' })
  await page.setViewportSize(DESKTOP)
}

function agentScript({ task, step }) {
  if (task.startsWith('Port')) return step === 0 ? bash('ls') : never()
  return step === 0 ? bash('echo "## Retries" > retries.md') : 'The retry policy is now described in retries.md.'
}

test('every state of the dashboard and the popup, into .cache/screenshots', async () => {
  const config = { publicUrl: 'https://fusion.example.com', timeouts: { holdSeconds: 1, restSeconds: 2 } }
  const routes = [{}, { reasoningEffort: 'instant', bindingKey: 'another-key-of-the-tests' }]
  const { daemon, call, run, folder } = await serveAgents(agentScript, { home: makeHome({ config, routes }) })
  const context = await launchBrowser({ extension: EXTENSION, viewport: DESKTOP })
  const page = await context.newPage()
  const popup = await openPopup(context)
  const shootPopup = (name) => popup.locator('body').screenshot({ path: `${FOLDER}/popup-${name}.png` })

  await page.goto(`${daemon.controlUrl}/dashboard/#code=used`)
  await headline(page, 'Sign in')
  await shoot(page, 'signed-out')
  await openDashboard(page, daemon)
  await shoot(page, 'empty')

  await page.getByRole('button', { name: 'Pair a browser' }).click()
  const code = await page.getByRole('dialog').locator('.field').last().textContent()
  await shoot(page, 'pairing', { fullPage: false })
  await shootPopup('unpaired')
  await pair(popup, code)

  // In place of a tunnel: calls to the public address go straight to the daemon.
  const via = (url, init) => send(String(url).replace(config.publicUrl, daemon.url), init)
  await clientOf(config.publicUrl, (await register(config.publicUrl, {}, { via })).client_id, { via }).login()
  const session = sessionOn(daemon)
  const first = session.ask()
  await headline(page, 'no chat serves')
  await shoot(page, 'no-chat')
  await daemon.control('POST', `/v1/requests/${(await daemon.control('GET', '/v1/requests'))[0].id}/cancel`)
  await first.outcome
  const refuser = chatWith(daemon, { bindingKey: routes[1].bindingKey })
  const refused = sessionOn(daemon, { reasoningEffort: 'instant' }).ask()
  await refuser.fail((await refuser.wait()).header.nonce, 'refused', 'I cannot help with that.')
  await refused.outcome
  await headline(page, 'failed')
  await shoot(page, 'failed')
  const { brains } = (await daemon.control('GET', '/v1/overview')).routes[1]
  await daemon.control('POST', `/v1/brains/${brains[0].id}/retire`)

  let step = 0
  let decide = async () => {
    await delay(150 + ((++step * 7919) % 23) ** 2 * 1.3)
    return step % 11 === 0 ? final() : read(`src/module-${step}.ts`)
  }
  const chats = []
  for (const title of ['DSH Brain', 'Spare Brain']) {
    const chat = await openChat({ daemon, context, popup }, { title, decide: (...all) => decide(...all) })
    await chat.say('The starting message.')
    await chat.bind()
    await chat.is('idle')
    chats.push(chat)
  }
  for (let n = 0; n < 44; n++) {
    const { decision } = await session.ask().outcome
    const source = `export function step${n}(input: string): string {\n  return input.trim()\n}\n`.repeat(
      40 + (n % 7) * 25,
    )
    if (decision.kind !== 'final') session.entries.push(result(source))
  }
  await run('Document the retry policy')
  await call('dsh_start', { task: 'Port the parser tests to vitest', cwd: folder() })
  await chats[1].is('idle')

  const thinking = Promise.withResolvers()
  decide = (_snapshot, problem) =>
    problem ? never(thinking.resolve()) : { kind: 'action_proposal', actions: [{ name: 'read', arguments: {} }] }
  session.ask()
  await thinking.promise
  await headline(page, 'thinking')
  await shoot(page, 'busy')
  await page.screenshot({ path: `${FOLDER}/readme.png` })
  await shootPopup('bound')

  const holder = (await chats[0].view()).status === 'running' ? chats[0] : chats[1]
  const spare = chats.find((chat) => chat !== holder)
  await spare.page.getByRole('textbox').fill('A draft')
  await spare.is('draft')
  await holder.page.close()
  await headline(page, 'gone quiet')
  await shoot(page, 'stalled')
  await popup.emulateMedia({ colorScheme: 'dark' })
  await shootPopup('blocked')

  await card(page, 'Now').locator('.link').click()
  decide = () => final('The parser now accepts trailing commas.')
  await spare.page.getByRole('textbox').clear()
  await page.getByRole('dialog').getByText('Decided').waitFor()
  await shoot(page, 'request', { fullPage: false })
  await page.getByRole('button', { name: 'Show text' }).click()
  await page.locator('dialog summary').last().click()
  await page.locator('pre').scrollIntoViewIfNeeded()
  await shoot(page, 'snapshot', { fullPage: false })
  await page.keyboard.press('Escape')

  await page.getByRole('button', { name: 'Document the retry policy' }).click()
  await page.getByText('Files changed').or(page.getByText('Commands')).first().waitFor()
  await shoot(page, 'agent', { fullPage: false })
  await page.keyboard.press('Escape')
  await page.getByRole('button', { name: 'Retire' }).first().click()
  await shoot(page, 'confirm', { fullPage: false })
  await page.keyboard.press('Escape')

  await daemon.stop()
  await page.getByText('Offline').waitFor()
  await shoot(page, 'offline')
})
