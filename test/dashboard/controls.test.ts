// Buttons, the focus and the browser's Back, while the daemon and the page change under them.
import { expect, onTestFinished, test } from 'vitest'
import { brainWith } from '../plugin/script.ts'
import { final, sessionOn } from '../support/asker.ts'
import { chatWith } from '../support/brain.ts'
import { newPage } from '../support/browser.ts'
import { serve } from '../support/daemon.ts'
import { serveHere } from '../support/serve-here.ts'
import { card, drawer, focused, headline, openDashboard, question, restart } from './support.ts'

const posixTest = test.skipIf(process.platform === 'win32')

test('Retire promises another chat only while there is one, and says that a sequence ends', async () => {
  const [daemon, page] = [await serveHere(), await newPage()]
  await openDashboard(page, daemon)
  sessionOn(daemon).ask()
  await chatWith(daemon).wait()
  await page.getByRole('button', { name: 'Retire Brain' }).click()
  expect(await question(page).innerText()).toMatch(
    /No other chat serves route chatgpt\/high.*remaining ones do not run/,
  )

  await brainWith(daemon, [])
  await question(page).getByText('then waits for another chat').waitFor()
  expect(await question(page).innerText()).not.toContain('No other chat')
})

posixTest('whatever is pressed while the daemon is frozen, the page says that it waits (SIGSTOP)', async () => {
  const [daemon, page] = [await serve(), await newPage({ permissions: ['clipboard-write'] })]
  await brainWith(daemon, [final()])
  await sessionOn(daemon).ask().outcome
  await openDashboard(page, daemon)
  onTestFinished(() => process.kill(daemon.pid, 'SIGCONT'))
  const notice = page.getByText('Waiting for the daemon to answer').filter({ visible: true })
  async function pressFrozen(name) {
    await page.getByText('Live', { exact: true }).waitFor()
    process.kill(daemon.pid, 'SIGSTOP')
    await page.getByRole('button', { name }).click()
    await notice.waitFor()
    process.kill(daemon.pid, 'SIGCONT')
    await notice.waitFor({ state: 'detached' })
  }

  await pressFrozen('Copy wake message')
  await pressFrozen('Failed')
  await page.getByText('No request or action has failed.').waitFor()
  await page.getByRole('button', { name: 'Retire Brain' }).click()
  await pressFrozen('Yes, retire')
  await card(page, 'Brains').getByText('no chat').waitFor()
})

test('a link is called used only if it was', async () => {
  const [daemon, page, other] = [await serve(), await newPage(), await newPage()]
  const link = async () => (await daemon.control('POST', '/v1/dashboard/link')).url
  const [used, fresh] = [await link(), await link()]
  await page.goto(used)
  await headline(page, 'No chat is connected yet')
  await other.goto(used)
  await other.getByText('That link has been used.').waitFor()
  await restart(daemon)
  await other.goto(fresh)
  await other.getByText('It forgets its links when it restarts.').waitFor()
})

test('the focus stays in the top row when another request takes it, and in a card when its row goes', async () => {
  const [daemon, page] = [await serveHere(), await newPage()]
  await brainWith(daemon, () => final())
  const ask = (title) => sessionOn(daemon, { session: title, about: { title } }).ask().outcome
  await ask('First')
  await openDashboard(page, daemon)
  await card(page, 'Now').getByRole('button', { name: 'First' }).focus()
  await ask('Second')
  await expect.poll(() => focused(page)).toBe('Second')

  // Its session moves to the top of the list.
  await card(page, 'Sessions').getByRole('button', { name: 'First' }).focus()
  await ask('First')
  await expect.poll(() => focused(page)).toBe('First2 requests')
  await daemon.control('POST', '/v1/requests/purge')
  await expect.poll(() => focused(page)).toBe('Sessions')
})

test('Back closes the top dialog, and a dialog that is closed leaves no step for it', async () => {
  const [daemon, page] = [await serveHere(), await newPage({ viewport: { width: 360, height: 740 } })]
  await openDashboard(page, daemon)
  await sessionOn(daemon).ask().queued
  const open = () => card(page, 'Now').locator('.link').click()
  const back = () => page.evaluate('history.back()')

  await open()
  await drawer(page).getByRole('button', { name: 'Cancel request' }).click()
  await question(page).waitFor()
  await back()
  await question(page).waitFor({ state: 'detached' })
  expect(await drawer(page).count()).toBe(1)
  await back()
  await drawer(page).waitFor({ state: 'detached' })

  for (let times = 0; times < 3; times++) {
    await open()
    await drawer(page).getByRole('button', { name: 'Close' }).click()
  }
  await expect.poll(() => page.evaluate('history.state')).toBe(null)
  await page.goBack()
  expect(page.url()).toBe('about:blank')
})

test.for([
  ['Escape', (page) => page.keyboard.press('Escape')],
  ['Close', (page) => drawer(page).getByRole('button', { name: 'Close' }).click()],
  ['Back', (page) => page.evaluate('history.back()')],
])('a drawer that is opened the moment that %s closed the last one stays open', async ([, close]) => {
  const [daemon, page] = [await serveHere(), await newPage()]
  await openDashboard(page, daemon)
  await sessionOn(daemon).ask().queued
  const link = card(page, 'Now').locator('.link')
  await link.click()
  await drawer(page).waitFor()
  const reopening = await link.evaluateHandle((element) => {
    const closed = new Promise((resolve) => {
      const observer = new MutationObserver(() => document.querySelector('dialog[open]') || resolve())
      observer.observe(document.body, { subtree: true, childList: true, attributes: true })
    })
    const frame = () => new Promise(requestAnimationFrame)
    const reopen = async () => {
      await closed
      element.click()
      await frame()
      await frame()
    }
    return { done: reopen() }
  })
  await close(page)
  await reopening.evaluate(({ done }) => done)
  expect(await page.locator('dialog[open]').count()).toBe(1)
})
