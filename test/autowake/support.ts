import { randomUUID } from 'node:crypto'
import { expect, onTestFinished } from 'vitest'
import { ScriptedBrain } from '../../src/scripted-brain/scripted-brain.ts'
import { EXTENSION, openPopup, pair, say, showChat } from '../kit/chatgpt-page/browser.ts'
import { final } from '../support/asker.ts'
import { launchBrowser } from '../support/browser.ts'
import { BINDING_KEY, makeHome, STATIC_TOKEN, serve } from '../support/daemon.ts'

export const ROUTE = 'chatgpt/high'

export function brainOf(daemon, chat, decide) {
  const connection = { url: `${daemon.url}/brain-mcp`, token: STATIC_TOKEN, chat, bare: true }
  return new ScriptedBrain({ ...connection, bindingKey: BINDING_KEY, decide, forgetful: true })
}

/** A daemon whose chats rest as soon as they have nothing to do. */
export function serveRestful({ wake = {}, timeouts = {} } = {}) {
  const config = { timeouts: { holdSeconds: 0.3, restSeconds: 0.3, ...timeouts }, wake: { gapSeconds: 1, ...wake } }
  return serve(makeHome({ config }))
}

/** A browser with the built extension, paired through its popup. */
export async function pairedBrowser(daemon, options = {}) {
  const context = await launchBrowser({ extension: EXTENSION, ...options })
  const popup = await openPopup(context)
  await pair(popup, (await daemon.control('POST', '/v1/wake/code')).code)
  await popup.getByText('Connected').waitFor()
  return { daemon, context, popup }
}

/**
 * A stand-in chat in a tab of its own.
 * Each message sent in the page runs one turn of a scripted Brain, unless `chat.hasConnector` is off.
 */
export async function openChat(
  { daemon, context, popup },
  { layout = 'newer', decide = () => final(), title = randomUUID(), id = randomUUID(), ...standIn } = {},
) {
  const page = await context.newPage()
  const brain = brainOf(daemon, id, decide)
  let turn = new AbortController()
  const chat = {
    id,
    page,
    brain,
    hasConnector: true,
    /** Every message that was sent in the page. */
    messages: [],
    /** The connectors that were picked for each of them. */
    chips: [],
    /** Messages that were sent in another chat of this tab. */
    strays: [],
    row: popup.getByRole('listitem', { name: title }),
    /** Ends the turn in silence, as ChatGPT does after about 25 minutes. */
    endTurn: () => turn.abort(),
    view: async () => (await daemon.control('GET', '/v1/wake')).chats.find((view) => view.id === id),
    is: (status) => expect.poll(async () => (await chat.view())?.status).toBe(status),
    say: (text) => say(page, text),
    bind: () => chat.row.getByRole('combobox').selectOption(ROUTE),
  }
  page.on('close', chat.endTurn)
  onTestFinished(chat.endTurn)
  await showChat(page, id, { layout, title, ...standIn }, async (text, sent) => {
    if (sent.chat !== id) return void chat.strays.push(text)
    chat.messages.push(text)
    chat.chips.push(sent.chips)
    turn = new AbortController()
    const { signal } = turn
    if (!chat.hasConnector) return
    await brain.turn(signal).catch((error) => {
      if (!signal.aborted) throw error
    })
  })
  return chat
}

/** A chat that the user has started by hand and bound, and that has since come to rest. */
export async function restingChat(browser, options = {}) {
  const chat = await openChat(browser, options)
  await chat.say('The starting message.')
  await chat.bind()
  await expect.poll(chat.view).toMatchObject({ status: 'idle', brain: expect.any(String) })
  return chat
}
