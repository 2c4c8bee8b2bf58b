import { expect, test } from 'vitest'
import { startMessage } from '../../src/contract/prompts.ts'
import { startBrain } from '../support/brain.ts'
import { newPage } from '../support/browser.ts'
import { serveCodex } from '../support/codex.ts'
import { BINDING_KEY } from '../support/daemon.ts'
import { card, drawer, focused, openDashboard, startAndEsc } from './support.ts'

test('a held result and an agent that waits for a chat are both shown, each with its way out', async () => {
  const codex = await serveCodex()
  const { daemon, call, folder } = codex.agents
  const page = await newPage({ permissions: ['clipboard-read', 'clipboard-write'] })
  await openDashboard(page, daemon)
  await startAndEsc(codex, ['alpha', 'beta'])
  await codex.finish('alpha')
  await codex.finish('beta')

  const held = card(page, 'Held results')
  await held.getByText('2 results have not reached Codex').waitFor()
  expect(await held.getByText('stopped with Esc').count()).toBe(2)
  await held.getByRole('button', { name: 'alpha', exact: true }).click()
  await drawer(page).getByText('alpha is done').waitFor()
  await page.keyboard.press('Escape')
  await held.getByRole('button', { name: 'Dismiss the result of “alpha”' }).click()
  await held.getByText('1 result has not reached Codex').waitFor()
  await expect.poll(() => focused(page)).toBe('Held results')
  expect(await codex.held()).toMatchObject([{ name: 'beta' }])
  await call('dsh_close', { agent_id: 'beta' })
  await held.waitFor({ state: 'detached' })

  await call('dsh_start', { task: 'Think.', cwd: folder(), model: 'chatgpt', permission: 'read-only' })
  const row = card(page, 'Agents').getByRole('listitem').filter({ hasText: 'Think.' })
  await row.getByText('Waits for a chat').waitFor()
  expect(await row.textContent()).toMatch(/No chat serves route chatgpt\/high.*starting message/)
  await row.getByRole('button').click()
  await drawer(page).getByRole('button', { name: 'Copy starting message' }).click()
  await expect.poll(() => page.evaluate('navigator.clipboard.readText()')).toBe(startMessage(BINDING_KEY))
  startBrain(daemon, () => ({ kind: 'final', text: 'Thought of.' }))
  await drawer(page).getByText('Thought of.').waitFor()
  expect(await drawer(page).textContent()).not.toMatch(/wait/i)
})
