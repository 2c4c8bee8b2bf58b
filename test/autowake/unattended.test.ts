import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { wakeMessage } from '../../src/contract/prompts.ts'
import { restart } from '../dashboard/support.ts'
import { final, read } from '../kit/dsh/decisions.ts'
import { tempFolder } from '../support/daemon.ts'
import { headless } from '../support/dsh.ts'
import { pairedBrowser, restingChat, serveRestful } from './support.ts'

const STEPS = 60
const STEPS_A_TURN = 15
const SEED = Number(process.env.SEED ?? 1)
const BOUND = 'bound'
/** Each costs a wake, and so a few seconds. */
const POUNCES = 4

const MOVES = fc.record({
  kind: fc.constantFrom('draft', 'search', 'visit', 'draft and visit'),
  // The user types only digits, and a wake holds none.
  digits: fc.integer({ min: 100, max: 99_999 }).map(String),
  other: fc.constantFrom('first', 'second'),
  viewMs: fc.integer({ min: 100, max: 300 }),
  stayMs: fc.integer({ min: 0, max: 1500 }),
  restMs: fc.integer({ min: 1000, max: 8000 }),
  /** Moves as soon as the extension begins to type, if it does. */
  pounces: fc.boolean(),
})

/** A user who types and changes chats until `signal`, and checks that each word stays as and where it was typed. */
async function meddle(page, signal) {
  const box = page.locator('[data-app-shell-active-page="true"]').getByRole('textbox')
  const made = []
  async function typeIn(field, digits, readBack) {
    await field.click()
    await page.keyboard.type(digits, { delay: 30 })
    expect(await readBack()).toBe(digits)
  }
  async function goTo(chat, { viewMs }) {
    await page.evaluate(`slow.view = ${viewMs}; go('${chat}')`)
    await page.waitForFunction((to) => shownChat() === to && page.isRestored, chat)
  }

  for (const move of await fc.sample(MOVES, { seed: SEED, numRuns: 500, unbiased: true })) {
    const { kind, digits, other, stayMs, restMs, pounces } = move
    const pounced = await page.evaluate(
      ([ms, isEager]) =>
        new Promise((resolve) => {
          setTimeout(resolve, ms, false)
          // A sent message ends the rest too, so that there are moves in each turn.
          addEventListener('click', ({ target }) => target.textContent === '↑' && resolve(false))
          if (isEager) addEventListener('input', () => resolve(true), { once: true })
        }),
      [restMs, pounces && made.filter((earlier) => earlier.pounced).length < POUNCES],
    )
    if (signal.aborted) break
    made.push({ kind, pounced })
    if (kind === 'search') {
      const search = page.getByRole('searchbox')
      await typeIn(search, digits, () => search.inputValue())
      await delay(stayMs)
      await search.clear()
      await box.click()
      continue
    }
    if (kind.includes('draft')) await typeIn(box, digits, () => box.textContent())
    if (kind.includes('visit')) await goTo(other, move)
    await delay(stayMs)
    if (kind.includes('visit')) await goTo(BOUND, move)
    if (!kind.includes('draft')) continue
    expect(await box.textContent()).toBe(digits)
    await box.clear()
  }
  return made
}

test('real DSH finishes 60 steps on wakes alone, through a dropped wake, a restart and a restless user', {
  timeout: 400_000,
}, async () => {
  const daemon = await serveRestful()
  const cwd = tempFolder()
  for (let step = 0; step < STEPS; step++) writeFileSync(join(cwd, `${step}.txt`), `part-${step}-end`)
  const ended = new Set([0])
  let restarted = Promise.resolve(daemon)
  const chat = await restingChat(await pairedBrowser(daemon), {
    id: BOUND,
    slow: { draft: 400, buttons: 150, menu: 300 },
    async decide({ entries, oneOff }) {
      if (oneOff) return final('A title')
      const parts = entries.flatMap(({ role, text }) => (role === 'result' && /part-(\d+)-end/.exec(text)?.[1]) || [])
      const step = parts.length
      if (step === STEPS) return final(`Read ${parts.join()}.`)
      if (step % STEPS_A_TURN > 0 || ended.has(step)) return read(`${step}.txt`)
      ended.add(step)
      if (step === STEPS_A_TURN) await chat.page.evaluate("fates.push('lost')")
      if (step === 2 * STEPS_A_TURN) restarted = restart(daemon)
      chat.endTurn()
      return new Promise(() => {})
    },
  })

  const finished = new AbortController()
  const [{ stdout }, moves] = await Promise.all([
    headless(daemon.home, 'Read every part.', { cwd }).done.finally(() => finished.abort()),
    meddle(chat.page, finished.signal),
  ])

  expect(stdout).toContain(`Read ${[...Array(STEPS).keys()].join()}.`)
  expect((await restarted).pid).not.toBe(daemon.pid)
  const wakes = chat.messages.slice(1)
  expect(wakes.length).toBeGreaterThanOrEqual(STEPS / STEPS_A_TURN)
  expect(new Set(wakes)).toEqual(new Set([wakeMessage()]))
  expect(chat.chips.slice(1)).toEqual(wakes.map(() => ['dsh-fusion']))
  expect(chat.strays).toEqual([])
  const { held, fates, clicks } = await chat.page.evaluate('({ held, fates, clicks })')
  expect(held.filter(({ chat, text }) => /\D/.test(text) && (chat !== BOUND || /\d/.test(text)))).toEqual([])
  expect(fates).toEqual([])
  expect(new Set(clicks)).toEqual(new Set(['↑']))
  expect(moves.some(({ pounced }) => pounced)).toBe(true)
  for (const kind of ['draft', 'visit']) expect(moves.some((move) => move.kind.includes(kind))).toBe(true)
})
