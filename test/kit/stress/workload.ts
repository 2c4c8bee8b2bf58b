import assert from 'node:assert/strict'
import { setMaxListeners } from 'node:events'
import { entriesOf } from '../../../src/contract/decision.ts'
import { RequestClient } from '../../../src/contract/request-client.ts'
import type { Block, Entry } from '../../../src/contract/snapshot.ts'
import type { HeldSnapshot } from '../../../src/scripted-brain/decoder.ts'
import { type BrainOptions, ScriptedBrain } from '../../../src/scripted-brain/scripted-brain.ts'
import { SECRETS } from '../scratch.ts'

const SYSTEM: Block = { type: 'system', text: 'You are a coding agent.\n'.repeat(100) }
const CATALOG: Block = {
  type: 'catalog',
  tools: [{ name: 'read', description: 'Reads a file.', parameters: { type: 'object' } }],
}
/** A session is compacted when it has this many entries. */
const LONGEST = 60

/** Sessions and Brains that check each other: every step is decided once, on exactly the snapshot that was asked. */
export class Workload {
  steps = 0
  duplicates = 0
  /** By the step's tag, which begins its last entry. */
  readonly #asked = new Map<string, string[]>()
  /** By tag, the decision whose Brain was told `accepted`. */
  readonly #accepted = new Map<string, string>()
  readonly #received = new Map<string, string | undefined>()
  readonly #stopping = new AbortController()
  readonly #brains: Promise<void>[] = []
  #answers = 0

  constructor() {
    setMaxListeners(0, this.#stopping.signal)
  }

  addBrain(url: string, options: Partial<BrainOptions> = {}): void {
    let last = { tag: '', text: '' }
    const brain = new ScriptedBrain({
      ...{
        url,
        token: SECRETS.staticToken,
        bindingKey: SECRETS.bindingKey,
        bare: true,
        chat: `chat ${this.#brains.length}`,
        ...options,
      },
      decide: ({ entries }: HeldSnapshot) => {
        const texts = entries.map(({ text }) => text)
        const tag = texts.at(-1)?.split('\n', 1)[0] as string
        // A chat may still be reading a request that a spare has decided.
        const asked = this.#asked.get(tag) ?? texts
        // An older entry may be folded. The simulation checks what those unfold to.
        const isFolded = (at: number): boolean => entries[at]?.folded === true && at < entries.length - 1
        const expected = asked.map((text, at) => (isFolded(at) ? texts[at] : text))
        assert.deepEqual(texts, expected, `The Brain does not hold the snapshot of ${tag}.`)
        last = { tag, text: `${tag}, answer ${++this.#answers}` }
        return { kind: 'action_proposal', text: last.text, actions: [{ name: 'read', arguments: { tag } }] }
      },
    })
    brain.on('reply', ({ header: { outcome, status } }) => {
      if (status === 'rest') brain.wake()
      if (outcome === 'duplicate') this.duplicates++
      if (outcome !== 'accepted') return
      assert(!this.#accepted.has(last.tag), `Two decisions were accepted for ${last.tag}.`)
      this.#accepted.set(last.tag, last.text)
    })
    this.#brains.push(brain.run(this.#stopping.signal))
  }

  /** Runs `count` sessions for as long as `goOn` says, stops the Brains, and throws if anything was lost or doubled. */
  async run(home: string, count: number, goOn: (step: number) => boolean): Promise<void> {
    const sessions = Array.from({ length: count }, (_, index) =>
      this.#session(new RequestClient(home), `session ${index}`, goOn),
    )
    try {
      await Promise.race([Promise.all(sessions), ...this.#brains])
    } finally {
      this.#stopping.abort()
      await Promise.allSettled([...sessions, ...this.#brains])
    }
    for (const [tag, text] of this.#accepted)
      assert.equal(this.#received.get(tag), text, 'An accepted decision was lost.')
  }

  async #session(client: RequestClient, session: string, goOn: (step: number) => boolean): Promise<void> {
    const entries: Entry[] = []
    for (let step = 0; goOn(step); step++) {
      const tag = `${session}, step ${step}`
      if (entries.length > LONGEST)
        entries.splice(0, LONGEST - 6, { type: 'entry', role: 'context', text: `Summary before ${tag}` })
      entries.push({
        type: 'entry',
        role: 'result',
        text: `${tag}\n${`const value = compute(${step})\n`.repeat(step % 10 === 9 ? 1000 : 50)}`,
      })
      this.#asked.set(
        tag,
        entries.map(({ text }) => text),
      )
      const ask = { modelId: 'chatgpt', session, purpose: 'step', system: SYSTEM, catalog: CATALOG, entries } as const
      for await (const event of client.ask(ask, this.#stopping.signal)) {
        if (event.type === 'waiting') continue
        assert(event.type === 'decided', `${tag} failed: ${JSON.stringify(event)}`)
        assert(event.decision.text?.startsWith(`${tag},`), `${tag} got the decision of another step.`)
        this.#received.set(tag, event.decision.text)
        entries.push(...entriesOf(event.decision))
      }
      this.#asked.delete(tag)
      this.steps++
    }
  }
}
