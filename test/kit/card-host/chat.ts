// Stands in for a ChatGPT chat that shows cards. It has ChatGPT's reported habits, and a scripted Brain for its model.
import { randomUUID } from 'node:crypto'
import { fileURLToPath } from 'node:url'
import type { CallToolResult } from '@modelcontextprotocol/server'
import { build } from 'esbuild'
import type { BrowserContext, Page } from 'playwright-core'
import { SHOW_CARD } from '../../../src/contract/wake-card.ts'
import { type BrainOptions, ScriptedBrain } from '../../../src/scripted-brain/scripted-brain.ts'

/** What the host does with a card's message: `drop` accepts it and never runs it, and `click` does so without a click. */
export type Habit = 'deliver' | 'drop' | 'refuse' | 'click'

const entryPoints = [fileURLToPath(new URL('page.ts', import.meta.url))]
const { outputFiles } = await build({ entryPoints, bundle: true, minify: true, write: false })

export class CardHostChat {
  readonly brain: ScriptedBrain
  /** Each message that a card sent, and what became of it. */
  readonly messages: { text: string; fate: 'ran' | 'dropped' | 'refused' }[] = []
  /** Every result that a card was given. */
  readonly heard: unknown[] = []
  readonly cards: { html: string; input: Record<string, string>; result: CallToolResult }[] = []
  habit: () => Habit = () => 'deliver'
  /** Playwright's own calls also activate a page, so a test says when its click is meant. */
  isClicking = false
  /** The turn that is running. */
  turn: Promise<void> | undefined
  readonly #options: BrainOptions
  #ending = new AbortController()

  constructor(options: BrainOptions) {
    this.#options = { chat: randomUUID(), bare: true, forgetful: true, ...options }
    this.brain = new ScriptedBrain(this.#options)
  }

  /** What the model does when the starting message asks for the card. */
  async showCard(): Promise<void> {
    const { tools } = await this.#call<{ tools: { name: string; _meta: { ui: { resourceUri: string } } }[] }>(
      'tools/list',
      {},
    )
    const uri = tools.find(({ name }) => name === SHOW_CARD)?._meta.ui.resourceUri
    const { contents } = await this.#call<{ contents: [{ text: string }] }>('resources/read', { uri })
    const input = { bindingKey: this.#options.bindingKey }
    const _meta = { 'openai/session': this.#options.chat }
    const result = await this.#call('tools/call', { name: SHOW_CARD, arguments: input, _meta })
    this.cards.push({ html: contents[0].text, input, result })
  }

  /** Opens the chat in one more tab. As behind a tunnel, a call stays open when its tab reloads. */
  async open(context: BrowserContext): Promise<Page> {
    const page = await context.newPage()
    await page.exposeFunction('savedCards', () => this.cards)
    await page.exposeFunction('say', (text: string, isActive: boolean) => this.#hear(text, isActive))
    await page.exposeFunction('callTool', async (params: object) => {
      const result = await this.#call('tools/call', params)
      this.heard.push(result)
      return result
    })
    await page.route('**/*', (route) =>
      route.request().url().endsWith('.js')
        ? route.fulfill({ contentType: 'text/javascript; charset=utf-8', body: outputFiles[0]?.text })
        : route.fulfill({ contentType: 'text/html', body: '<!doctype html><body><script src="/host.js"></script>' }),
    )
    await page.goto('http://chat.localhost/')
    return page
  }

  startTurn(): void {
    this.#ending = new AbortController()
    const { signal } = this.#ending
    this.turn = this.brain
      .turn(signal)
      .catch((error) => {
        if (!signal.aborted) throw error
      })
      .finally(() => {
        this.turn = undefined
      })
  }

  /** Ends the turn in silence, as ChatGPT does after about 25 minutes. */
  endTurn(): void {
    this.#ending.abort()
  }

  #hear(text: string, isActive: boolean): { isError?: boolean } {
    const habit = this.habit()
    const runs = !this.turn && (habit === 'deliver' || (habit === 'click' && isActive && this.isClicking))
    this.messages.push({ text, fate: runs ? 'ran' : habit === 'refuse' ? 'refused' : 'dropped' })
    if (runs) this.startTurn()
    return habit === 'refuse' ? { isError: true } : {}
  }

  async #call<Result = CallToolResult>(method: string, params: object): Promise<Result> {
    const reply = await fetch(this.#options.url, {
      method: 'POST',
      headers: { authorization: `Bearer ${this.#options.token}`, 'content-type': 'application/json' },
      body: JSON.stringify({ jsonrpc: '2.0', id: 0, method, params }),
    })
    const { result, error } = (await reply.json()) as { result?: Result; error?: unknown }
    if (!result) throw new Error(JSON.stringify(error))
    return result
  }
}
