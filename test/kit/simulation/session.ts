import assert from 'node:assert/strict'
import { FusionError } from '../../../src/base/errors.ts'
import type { Route } from '../../../src/config/routes.ts'
import { entriesOf } from '../../../src/contract/decision.ts'
import type { Outcome, Upload } from '../../../src/contract/request.ts'
import type { Block, Entry } from '../../../src/contract/snapshot.ts'
import { planUpload, type Uploaded } from '../../../src/contract/upload.ts'
import type { World } from './world.ts'

const SYSTEMS: Block[] = ['Be brief.', 'Plan first.\n'.repeat(60)].map((text) => ({ type: 'system', text }))
const tool = (name: string): object => ({
  name,
  description: 'A tool.',
  parameters: { type: 'object', required: ['path'] },
})
const CATALOGS = [['read'], ['read', 'bash']].map((names) => ({ type: 'catalog', tools: names.map(tool) }) as Block)
const WORDS = ['same\n', 'const a = 1\n', '代理', '🦑', '{"status":"ready"}\n', '@@AAAAA #1 user\n', '\r\n', ' ']

/** A DSH session: it asks, runs what is decided, and rewrites its history as DSH does. */
export class Session {
  /** The request that it waits for. */
  open: { id: string; purpose: Upload['purpose']; detach(served: boolean): void } | undefined
  readonly #world: World
  readonly #name: string
  readonly #route: Route
  #system = SYSTEMS[0] as Block
  #catalog = CATALOGS[0] as Block
  #entries: Entry[] = []
  #uploaded: Uploaded | undefined
  #asked = 0

  constructor(world: World, name: string, route: Route) {
    this.#world = world
    this.#name = name
    this.#route = route
  }

  async ask(): Promise<void> {
    const { dice, oracle, core, trace } = this.#world
    if (this.open) return
    const change = dice.weighted({
      none: 10,
      speak: 3,
      prune: 3,
      compact: 2,
      system: 1,
      catalog: 1,
      rewind: 1,
      insert: 1,
    })
    const at = dice.below(this.#entries.length + 1)
    const entries = this.#entries
    if (change === 'speak' || entries.length === 0) entries.push(this.#entry('user'))
    else if (change === 'prune' && entries[at]) entries[at] = { ...entries[at], text: 'pruned' }
    else if (change === 'system') this.#system = dice.pick(SYSTEMS)
    else if (change === 'catalog') this.#catalog = dice.pick(CATALOGS)
    else if (change === 'rewind') entries.length = at
    else if (change === 'insert') entries.splice(at, 0, this.#entry('context'))

    const purpose = change === 'compact' ? 'one-off' : 'step'
    const history = purpose === 'step' ? [...entries] : [...entries.slice(0, at), this.#entry('context')]
    const contents = { system: this.#system, catalog: this.#catalog, entries: history }
    const { parts, uploaded } = planUpload(contents, this.#uploaded)
    const id = `${this.#name}-${this.#asked++}.`
    const { modelId, reasoningEffort } = this.#route
    const upload: Upload = { id, modelId, reasoningEffort, session: this.#name, purpose, ...parts }
    oracle.requests.set(id, { contents, route: this.#route.id, safeUntil: 0 })
    trace.push(`  ${id} ${change} ${at}`)
    try {
      await core.gateway.upload(upload)
      if (dice.chance(0.1)) await core.gateway.upload(upload)
    } catch (error) {
      const code = error instanceof FusionError && error.code
      if (code === 'context_overflow') entries.splice(0, entries.length / 2)
      else if (code === 'missing_content' && this.#uploaded) this.#uploaded = undefined
      else if (code !== 'journal') throw error
      oracle.count(`refused: ${code}`)
      assert(!core.queue.requests.byId(id), '1: a refused request was journaled')
      return
    }
    if (purpose === 'step') this.#uploaded = uploaded
    this.open = { id, purpose, detach: () => {} }
    this.attach()
  }

  /** Also after a restart, or a broken connection. */
  attach(): void {
    const { open } = this
    const { queue } = this.#world.core
    const request = open && queue.requests.byId(open.id)
    if (!open || !request) return
    const listen = (): void => {
      const { outcome } = queue.requests.bySeq(request.seq)
      if (!outcome) return
      open.detach(true)
      this.open = undefined
      this.#take(outcome, open.purpose)
    }
    open.detach(false)
    open.detach = queue.attach(request, listen)
    listen()
  }

  cancel(): void {
    const { open } = this
    if (open) this.#world.tries(() => this.#world.core.gateway.cancel(open.id))
  }

  /** DSH dies, and is started again on the same session. */
  die(): void {
    this.open?.detach(false)
    this.open = undefined
    this.#uploaded = undefined
  }

  #take(outcome: Outcome, purpose: Upload['purpose']): void {
    if (outcome.type === 'failed') return
    const { actions, text = '' } = outcome.decision
    if (purpose === 'one-off') {
      this.#entries.splice(0, this.#world.dice.below(this.#entries.length + 1), {
        type: 'entry',
        role: 'context',
        text,
      })
    } else {
      const results = actions.map((): Entry => ({ ...this.#entry('result'), back: actions.length }))
      this.#entries.push(...entriesOf(outcome.decision), ...results)
    }
  }

  #entry(role: Entry['role']): Entry {
    const { dice } = this.#world
    const text = Array.from({ length: dice.below(3) }, () => dice.pick(WORDS).repeat(dice.pick([1, 1, 5, 150]))).join(
      '',
    )
    return { type: 'entry', role, text }
  }
}
