import { readFileSync } from 'node:fs'
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base'
import { expect, test } from 'vitest'
import { clientOf, register, send } from '../access/support.ts'
import { final, read, result, sessionOn, user } from '../support/asker.ts'
import { chatWith } from '../support/brain.ts'
import { newPage } from '../support/browser.ts'
import { cli, makeHome } from '../support/daemon.ts'
import { serveHere } from '../support/serve-here.ts'
import { countingChat } from './counting-chat.ts'
import { card, headline, openDashboard } from './support.ts'

const SOURCE = readFileSync(new URL('../../src/gateway/sequences.ts', import.meta.url), 'utf8')
const UNITS = { ms: 1, s: 1000, min: 60_000, B: 1, K: 1000, KB: 1000, M: 1e6, MB: 1e6 }
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0)

/** Checks a figure such as "1 min 5 s" or "74.2K" against bounds, allowing only for its own last digit. */
function expectShown(text, least, most = least) {
  const parts = [...text.replaceAll(',', '').matchAll(/(\d+(?:\.(\d+))?) ?(ms|min|s|KB|MB|B|K|M)?/g)]
  expect(parts, text).not.toEqual([])
  const value = sum(parts.map(([, number, , unit]) => number * (UNITS[unit] ?? 1)))
  const [, , decimals = '', unit] = parts.at(-1)
  const digit = unit ? UNITS[unit] / 10 ** decimals.length : 0
  expect(value, text).toBeGreaterThanOrEqual(least - digit)
  expect(value, text).toBeLessThanOrEqual(most + digit)
}
/** Tokens are shown as "about". */
const expectAbout = (text, tokens) => expectShown(text, tokens * 0.97, tokens * 1.03)

const stat = (page, name) => card(page, 'Steps').locator('dl > div', { hasText: name }).locator('dd').allTextContents()

test('every figure on the page and in status is what a client counted by itself', async () => {
  const daemon = await serveHere(makeHome({ config: { timeouts: { holdSeconds: 0.05 } } }))
  const chat = countingChat(daemon)
  const { books } = chat
  const session = sessionOn(daemon, { entries: [user('Fix the bug.'), user(SOURCE.repeat(12))] })
  let skipped = 0
  const now = () => Date.now() + skipped
  const rows = []

  /** One request that takes a Brain `seconds`. The daemon's two moments lie within the client's four. */
  async function step(seconds, answer) {
    const [asked, pagesBefore, entries] = [now(), books.sent.length, [...session.entries]]
    const { queued, outcome } = session.ask()
    await queued
    const [known, nonce] = [now(), await chat.read()]
    daemon.skip(seconds)
    skipped += seconds * 1000
    const least = now() - known
    await answer(nonce)
    await outcome
    rows.push({ least, most: now() - asked, entries, sent: books.sent.slice(pagesBefore) })
  }

  const turn = { least: now() }
  await chat.wait()
  turn.most = now()
  await chat.wait()
  await chat.wait('not a cursor')
  await step(10, async (nonce) => {
    await chat.submit(nonce, { kind: 'final' })
    await chat.submit(nonce, { ...read(), actions: [...read('a.ts').actions, ...read('b.ts').actions] })
    await chat.submit(nonce, final('Once more.'))
  })
  session.entries.push(result('The text of a.ts.'))
  await session.ask().outcome
  session.entries.push(result(SOURCE.repeat(8)))
  await step(40, (nonce) => chat.submit(nonce, final()))
  session.entries.push(user('One more thing.'))
  await step(5, (nonce) => chat.fail(nonce))
  expect(Math.min(books.decisions, books.pages, books.repairs, books.idle, books.other)).toBeGreaterThan(0)
  const [first, second] = rows

  const { calls, decisions, pages, repairs, idle, other } = books
  expect(decisions + pages + repairs + idle + other).toBe(calls)
  const totals = { calls, decisions, pages, repairs, idle, other, bytes: sum(books.sent), requests: 4, steps: 3 }
  expect(JSON.parse((await cli(daemon.home, ['status', '--json'])).stdout).totals).toEqual(totals)
  const kinds = ['2 decisions', `${pages} pages`, '1 repair', `${idle} idle polls`, `${other} other`]
  const { stdout } = await cli(daemon.home, ['status'])
  expect(stdout).toContain(`Tool calls     ${calls}: ${kinds.join(', ')}`)
  expectAbout(/about (\S+) tokens received/.exec(stdout)[1], books.tokens)

  const page = await newPage()
  const before = now()
  const errors = await openDashboard(page, daemon)
  expect(await stat(page, 'Decisions')).toEqual(expect.arrayContaining(['2', 'for 3 steps of DSH']))
  expect(await stat(page, 'Tool calls')).toEqual([`${calls}`, `${calls / 2} per decision`])
  expect(await page.getByRole('list', { name: 'Tool calls by kind' }).locator('li').allTextContents()).toEqual(kinds)
  expectShown((await stat(page, 'Sent'))[0], sum(books.sent))
  expect(await card(page, 'Steps').textContent()).not.toMatch(/saved/i)
  // The step that the daemon answered from a sequence took no time, and is no part of these.
  const [median, within] = await stat(page, 'Median step')
  expectShown(median, (first.least + second.least) / 2, (first.most + second.most) / 2)
  expectShown(within.replace('95% within', ''), second.least, second.most)
  const bars = await card(page, 'Steps').getByRole('button', { name: /took/ }).all()
  expect(bars).toHaveLength(2)
  for (const [index, bar] of bars.entries()) {
    expectShown(/took (.*),/.exec(await bar.getAttribute('aria-label'))[1], rows[index].least, rows[index].most)
  }

  const brains = await card(page, 'Brains').innerText()
  expect(brains).toMatch(/\b1 Brain\b.*· 2 decisions/s)
  expectAbout(/About (\S+) tokens received/.exec(brains)[1], books.tokens)
  expectShown(/(.*) left in its turn/.exec(brains)[1], turn.least + 1_200_000 - now(), turn.most + 1_200_000 - before)

  const listed = await card(page, 'Requests').locator('tbody tr:has(td)').all()
  expect(listed).toHaveLength(3)
  for (const [index, { least, most, entries, sent }] of rows.toReversed().entries()) {
    const [, tokens, bytes, time] = await listed[index].locator('td').allTextContents()
    const texts = [session.system.text, JSON.stringify(session.catalog.tools), ...entries.map(({ text }) => text)]
    expectAbout(tokens, countTokens(texts.join('\n')))
    expectShown(bytes, sum(sent))
    expectShown(time, least, most)

    await listed[index].getByRole('button').click()
    const fact = (name) => page.locator(`.facts dt:text-is("${name}") + dd`).textContent()
    const size = (await fact('Size')).split(', ')
    expect(size[0]).toBe(`${entries.length} entries`)
    expectAbout(size[1], countTokens(texts.join('\n')))
    expectShown(size[2], Buffer.byteLength(texts.slice(2).join('')), Buffer.byteLength(texts.join('')))
    const [sentBytes, sentPages] = (await fact('Sent')).split(' in ')
    expectShown(sentBytes, sum(sent))
    expect(sentPages).toBe(sent.length === 1 ? '1 page' : `${sent.length} pages`)
    const lastPage = await page
      .getByRole('list', { name: 'Timeline' })
      .getByText(/^\d+ of \d+, /)
      .textContent()
    expect(lastPage).toMatch(`${sent.length} of ${sent.length}, `)
    expectShown(lastPage.split(', ')[1], sent.at(-1))
    await page.keyboard.press('Escape')
  }

  await daemon.control('POST', '/v1/requests/purge')
  await expect.poll(() => stat(page, 'Median step')).toEqual(['–', 'no recent decision'])
  expect(daemon.status().totals).toEqual(totals)
  expect(errors).toEqual([])
})

test('a Brain that hangs up stops polling at once, and a request says that it hung up', async () => {
  const daemon = await serveHere()
  const [page, chat, line] = [await newPage(), chatWith(daemon), new AbortController()]
  await openDashboard(page, daemon)
  const poll = chat.wait('start', line.signal).catch(() => 'It hung up.')
  await card(page, 'Brains').getByText('Polling').waitFor()
  await headline(page, 'Ready')

  line.abort()
  await poll
  const brain = () => daemon.status().routes[0].brains[0]
  await expect.poll(() => brain().state).not.toBe('polling')
  expect(brain()).toMatchObject({ state: 'silent', turnEndsAt: null })
  await headline(page, 'Nothing is waiting')
  expect(await card(page, 'Brains').textContent()).toMatch(/Silent(?!.*left in its turn)/)

  const { queued } = sessionOn(daemon).ask()
  expect((await queued).message).toContain('hung up')
  await card(page, 'Now').getByText('hung up, and has not called since').waitFor()
  await chat.wait()
  await headline(page, 'ChatGPT is thinking')

  await card(page, 'Requests').locator('tbody button').click()
  await page.getByRole('dialog').getByRole('button', { name: 'Cancel request' }).click()
  await page.getByRole('button', { name: 'Yes, cancel' }).click()
  const events = page.getByRole('list', { name: 'Timeline' }).locator('.grow')
  await expect.poll(async () => (await events.allTextContents()).at(-1)).toBe('Cancelled ')
  expect(await events.first().textContent()).toBe('Queued 1 entry')
})

test('the checklist ticks each step only while it holds', async () => {
  const daemon = await serveHere()
  const page = await newPage()
  await openDashboard(page, daemon)
  const done = card(page, 'Connection').locator('li', { has: page.getByRole('img', { name: 'Done' }) })
  const ticked = (...titles) => expect.poll(() => done.locator('h3').allTextContents()).toEqual(titles)
  const [ADDRESS, CONNECTOR, CHAT, REQUEST] = [
    'Public address',
    'Connector in ChatGPT',
    'Brain chat',
    'First request from DSH',
  ]
  const retireAll = async () => {
    for (const { id } of daemon.status().routes[0].brains) await daemon.control('POST', `/v1/brains/${id}/retire`)
  }
  const poll = (options) =>
    void chatWith(daemon, options)
      .wait()
      .catch(() => 'It is cut off.')

  poll()
  await ticked(CHAT)
  await retireAll()
  const publicUrl = 'https://box.example.com'
  makeHome({ home: daemon.home, config: { publicUrl } })
  await ticked(ADDRESS)

  // In place of a tunnel: calls to the public address go straight to the daemon.
  const via = (url, init) => send(String(url).replace(publicUrl, daemon.url), init)
  const { access_token } = await clientOf(publicUrl, (await register(publicUrl, {}, { via })).client_id, {
    via,
  }).login()
  await ticked(ADDRESS, CONNECTOR)
  poll({ token: access_token })
  await ticked(ADDRESS, CONNECTOR, CHAT)
  await headline(page, 'Ready')

  await daemon.control('POST', '/v1/grants/revoke')
  await ticked(ADDRESS, CHAT)
  await headline(page, 'ChatGPT cannot reach the daemon')
  expect(await card(page, 'Brains').textContent()).not.toContain('Polling')

  // A connector with the static token has no grant to show for it.
  poll()
  const asking = new AbortController()
  const { queued, outcome } = sessionOn(daemon).ask({}, asking.signal)
  await queued
  await ticked(ADDRESS, CONNECTOR, CHAT, REQUEST)
  asking.abort()
  await outcome
  await retireAll()
  expect(await daemon.control('POST', '/v1/requests/purge')).toMatchObject({ purged: 1 })
  await card(page, 'Requests').getByText('Each model call').waitFor()
  await ticked(ADDRESS, CONNECTOR, REQUEST)
})
