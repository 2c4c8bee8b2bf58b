import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { wakeMessage } from '../../src/contract/prompts.ts'
import { CARD_KEY } from '../../src/contract/wake-card.ts'
import { freePort } from '../access/support.ts'
import { CardHostChat } from '../kit/card-host/chat.ts'
import { act } from '../kit/dsh/decisions.ts'
import { final, sessionOn } from '../support/asker.ts'
import { launchBrowser } from '../support/browser.ts'
import { BINDING_KEY, makeHome, STATIC_TOKEN, serve } from '../support/daemon.ts'
import { headless } from '../support/dsh.ts'

/** A daemon, and a chat that has had the starting message and is in its first turn. */
async function startChat({ decide, timeouts, wake, cards = 1 }) {
  const config = { port: await freePort(), logLevel: 'debug', timeouts, wake: { gapSeconds: 1, ...wake } }
  const [daemon, context] = await Promise.all([serve(makeHome({ config })), launchBrowser()])
  const url = `${daemon.url}/brain-mcp`
  const chat = new CardHostChat({ url, token: STATIC_TOKEN, bindingKey: BINDING_KEY, decide })
  onTestFinished(() => chat.endTurn())
  for (let count = 0; count < cards; count++) await chat.showCard()
  chat.startTurn()
  return { daemon, context, chat, fates: () => chat.messages.map(({ fate }) => fate) }
}

function cardIn(page, index = 0) {
  const frame = page.locator('iframe').nth(index).contentFrame()
  return {
    keepAwake: frame.getByRole('switch', { name: 'Keep this chat awake' }),
    wakeNow: frame.getByRole('button', { name: 'Wake now' }),
    shows: (text) => frame.getByText(text).waitFor(),
    isOn: () => frame.getByRole('switch', { checked: true }).waitFor(),
  }
}

test('a card wakes its chat once it is switched on, once for all cards and tabs, and by a click where it must', async () => {
  let thinking = Promise.withResolvers()
  const { daemon, context, chat, fates } = await startChat({
    decide: () => thinking.promise.then(() => final()),
    timeouts: { holdSeconds: 1, restSeconds: 0.3 },
    wake: { maxMisses: 1, firstCallSeconds: 4 },
    cards: 2,
  })
  const session = sessionOn(daemon)
  const page = await chat.open(context)
  const card = cardIn(page)
  await chat.turn

  const first = session.ask()
  await card.shows('1 request waits')
  await card.shows('Not kept awake')
  await card.shows('chatgpt/high')
  await expect.poll(() => first.events.at(-1)?.message).toContain('Keep this chat awake')
  expect(first.events.at(-1).message).toContain(wakeMessage())
  // With two chats open, the notice's name for one is all that tells them apart.
  await card.shows(/Chat \w{8}/.exec(first.events.at(-1).message)[0])
  expect(chat.messages).toEqual([])

  await card.keepAwake.click()
  await card.shows('20 min left in this turn')
  expect(await card.wakeNow.isDisabled()).toBe(true)
  thinking.resolve()
  await first.outcome
  await chat.turn
  expect(chat.messages).toEqual([{ text: wakeMessage(), fate: 'ran' }])

  await page.reload()
  const otherTab = await chat.open(context)
  await Promise.all([card.isOn(), cardIn(otherTab, 1).isOn()])
  await session.ask().outcome
  await chat.turn
  expect(fates()).toEqual(['ran', 'ran'])
  await otherTab.close()

  // The first host says that it refuses, and the second drops the message in silence.
  for (const habit of ['refuse', 'click']) {
    chat.habit = () => habit
    thinking = Promise.withResolvers()
    const waiting = session.ask()
    await card.shows('Stopped')
    await expect.poll(() => waiting.events.at(-1)?.message).toContain('press Wake now')
    Object.assign(chat, { habit: () => 'click', isClicking: true })
    await card.wakeNow.dblclick()
    await card.shows('In a turn')
    chat.isClicking = false
    thinking.resolve()
    await waiting.outcome
    await chat.turn
  }
  expect(fates().slice(2)).toEqual(['refused', 'ran', 'dropped', 'ran'])

  await daemon.stop()
  await card.shows('Not connected')
})

test('real DSH finishes 60 steps woken only by the card, through a dropped wake and a killed daemon', async () => {
  const STEPS = 60
  const restart = Promise.withResolvers()
  const silentEnds = new Set([12, 25, 38, 50])
  const { daemon, context, chat, fates } = await startChat({
    timeouts: { holdSeconds: 1, restSeconds: 0.3, stallSeconds: 3 },
    wake: { firstCallSeconds: 6 },
    decide({ entries }) {
      const step = entries.filter(({ role }) => role === 'result').length + 1
      if (silentEnds.delete(step)) {
        chat.endTurn()
        if (step === 38) restart.resolve()
        return new Promise(() => {})
      }
      return step > STEPS
        ? final('All written.')
        : act('write', { file_path: `${step}.txt`, content: `Secret ${step}` })
    },
  })
  chat.habit = () => (chat.messages.length === 2 ? 'drop' : 'deliver')
  const modelRead = []
  chat.brain.on('reply', ({ text }) => modelRead.push(text))
  const card = cardIn(await chat.open(context))
  await card.keepAwake.click()
  await card.isOn()
  await chat.turn

  const dsh = headless(daemon.home, 'Write the files.')
  await Promise.race([restart.promise, dsh.done])
  await daemon.stop('SIGKILL')
  const next = await serve(daemon.home)

  const { code, stdout, stderr } = await dsh.done
  expect({ code, stdout }).toEqual({ code: 0, stdout: 'All written.\n' })
  expect(readdirSync(dsh.cwd)).toHaveLength(STEPS)
  expect(readFileSync(join(dsh.cwd, `${STEPS}.txt`), 'utf8')).toBe(`Secret ${STEPS}`)
  expect(fates()).toEqual(['ran', 'ran', 'dropped', 'ran', 'ran', 'ran'])
  expect(stderr).toContain('The wake message is on its way.')
  expect(stderr).not.toContain('wake it yourself')

  const { content, _meta } = chat.cards[0].result
  expect(JSON.stringify([content, modelRead, daemon.output(), next.output()])).not.toContain(_meta[CARD_KEY])
  expect(JSON.stringify(chat.heard)).not.toMatch(/Secret|Write the files|binding-key/)
})
