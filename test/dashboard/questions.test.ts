import { expect, test } from 'vitest'
import { newClient } from '../access/support.ts'
import { final, sessionOn } from '../support/asker.ts'
import { chatWith } from '../support/brain.ts'
import { newPage } from '../support/browser.ts'
import { serveHere } from '../support/serve-here.ts'
import { card, confirm, drawer, focused, MARKUP, openDashboard, question } from './support.ts'

test('a question that has become moot says so, and the focus stays in the place where it was asked', async () => {
  const daemon = await serveHere()
  const page = await newPage()
  await openDashboard(page, daemon)
  const session = sessionOn(daemon)
  const { outcome } = session.ask()
  const chat = chatWith(daemon)
  const { nonce } = (await chat.wait()).header

  await page.getByRole('button', { name: 'Cancel request' }).click()
  await question(page).getByRole('button', { name: 'Yes, cancel' }).waitFor()
  chat.submit(nonce, final()).catch(() => 'It is still polling when the test ends.')
  expect(await outcome).toMatchObject({ type: 'decided' })
  await question(page).getByText('There is nothing left to confirm.').waitFor()
  expect(await question(page).getByRole('button').allTextContents()).toEqual(['Close', 'OK'])
  await question(page).getByRole('button', { name: 'OK' }).click()
  await expect.poll(() => focused(page)).toBe('Now')

  await confirm(page, 'Retire Brain')
  await expect.poll(() => focused(page)).toBe('Brains')

  const second = session.ask()
  await card(page, 'Now').getByRole('button', { name: 'Cancel request' }).waitFor()
  await card(page, 'Now').locator('.link').first().click()
  await drawer(page).getByRole('button', { name: 'Cancel request' }).click()
  await question(page).getByRole('button', { name: 'Yes, cancel' }).click()
  await second.outcome
  await drawer(page).locator('.pill', { hasText: 'Cancelled' }).waitFor()
  await expect.poll(() => drawer(page).evaluate((dialog) => dialog.contains(document.activeElement))).toBe(true)
})

test('a question stands while its row is only folded away', async () => {
  const daemon = await serveHere()
  const page = await newPage()
  await openDashboard(page, daemon)
  const ask = (session) => sessionOn(daemon, { session }).ask()
  const first = ask('first')
  await chatWith(daemon).wait()
  await page.getByRole('button', { name: 'Cancel request' }).click()
  // No Brain is free for these, so they are listed first.
  for (const name of 'abcd') ask(name).outcome.catch(() => 'It is still open when the test ends.')
  await card(page, 'Now').getByText('Show all 5').waitFor()
  expect(await card(page, 'Now').locator('li:visible').count()).toBe(4)
  await question(page).getByRole('button', { name: 'Yes, cancel' }).click()
  expect(await first.outcome).toMatchObject({ failure: { code: 'cancelled' } })
})

test('Revoke names the client as text, and tells two grants of one name apart', async () => {
  const daemon = await serveHere()
  const page = await newPage()
  await openDashboard(page, daemon)
  const grants = card(page, 'Grants')
  for (let n = 0; n < 2; n++) await (await newClient(daemon.url, { client_name: MARKUP })).login()
  await grants.getByText(MARKUP).nth(1).waitFor()

  await grants.getByRole('button', { name: 'Revoke' }).first().click()
  expect(await question(page).getByRole('heading').textContent()).toContain(`“${MARKUP}”`)
  expect(await page.locator('main img, main script').count()).toBe(0)
  await daemon.control('POST', `/v1/grants/${(await daemon.control('GET', '/v1/grants'))[0].id}/revoke`)
  await question(page).getByText('The grant has been revoked').waitFor()
  await page.keyboard.press('Escape')

  await confirm(page, 'Revoke')
  await grants.getByText('No client has signed in').waitFor()
  expect(await daemon.control('GET', '/v1/grants')).toEqual([])
  await expect.poll(() => focused(page)).toBe('Grants')
})
