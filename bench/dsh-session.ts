import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { Provider } from '../src/dsh/provider.ts'
import type { Message, ModelCall, PluginContext } from '../src/dsh/types.ts'
import { type Connection, connect } from '../src/scripted-brain/connection.ts'
import { parseReply, SUBMIT, WAIT } from '../src/scripted-brain/scripted-brain.ts'
import { SECRETS } from '../test/kit/scratch.ts'
import type { Corpus } from './corpus.ts'

/** What a step adds to the history of real DSH, at the median. */
const STEP_BYTES = 11_000
export const DECISION = { kind: 'action_proposal', actions: [{ name: 'tool0', arguments: { path: 'src/index.ts' } }] }

export function newProvider(home: string): Provider {
  return new Provider({ get: () => undefined } as unknown as PluginContext, home)
}

/** A session's model calls as DSH makes them: frozen messages, a 5 KB system prompt and a 26 KB catalog. */
export class DshSession {
  readonly call: ModelCall & { messages: Message[] }
  readonly #corpus: Corpus

  constructor(corpus: Corpus, historyBytes: number, model = 'chatgpt') {
    const parameters = { type: 'object', properties: { path: { type: 'string' } }, required: ['path'] }
    const tools = Array.from({ length: 25 }, (_, index) => ({
      name: `tool${index}`,
      description: 'Does one thing. '.repeat(60),
      parameters,
    }))
    this.#corpus = corpus
    this.call = { model, sessionId: randomUUID(), system: 'Follow the task. '.repeat(300), tools, messages: [] }
    for (let bytes = 0; bytes < historyBytes; bytes += STEP_BYTES) this.grow()
  }

  grow(): void {
    const id = randomUUID()
    const [{ name, arguments: values }] = DECISION.actions as [{ name: string; arguments: object }]
    const output = [{ type: 'text', text: this.#corpus.take(STEP_BYTES) }]
    const messages = [
      { role: 'assistant', content: [{ type: 'tool-call', id, name, arguments: JSON.stringify(values) }] },
      { role: 'user', content: [{ type: 'tool-result', toolCallId: id, content: output }] },
    ]
    this.call.messages.push(...messages.map((message) => Object.freeze(message) as Message))
  }

  /** One model call through the plugin. */
  async step(provider: Provider): Promise<void> {
    for await (const chunk of provider.stream(this.call)) {
      if (chunk.type === 'finish') assert.equal(chunk.reason.kind, 'tool-calls', JSON.stringify(chunk.reason))
    }
  }
}

/** A Brain that answers at once, as the baseline's does. It ends with the daemon, or by the function returned. */
export function serveAtOnce(url: string, bindingKey: string = SECRETS.bindingKey): () => void {
  const stopping = new AbortController()
  async function serve(call: Connection): Promise<never> {
    for (let [cursor, nonce]: (string | undefined)[] = ['start']; ; ) {
      const reply = await call(
        nonce ? SUBMIT : WAIT,
        nonce ? { nonce, ...DECISION } : { bindingKey, cursor },
        stopping.signal,
      )
      ;({ cursor, nonce } = parseReply('', reply).header)
    }
  }
  serve(connect({ url: `${url}/brain-mcp`, token: SECRETS.staticToken, bare: true })).catch(() => {})
  return () => stopping.abort()
}
