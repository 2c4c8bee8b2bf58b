import { setImmediate as letOthersIn } from 'node:timers/promises'
import { attempt } from '../base/attempt.ts'
import { pack } from '../base/pack.ts'
import { LIMITS } from '../config/limits.ts'
import type { Block, Tool } from '../contract/snapshot.ts'
import { withVariant } from '../journal/block-keys.ts'
import { MaskedText, maskStrings, type SessionMasking, type Stretch } from '../masking/masker.ts'
import { renderCatalog } from './catalog.ts'
import { showsFiles } from './masks.ts'

/** Other calls get a turn after this many characters. */
const TURN = 256 * 1024
/** Hardly any text has more characters for each token, so an upload that has will be refused as too large. */
const CHARACTERS_PER_TOKEN = 8

/** A block on its way into the journal. Its text is masked only as far as it is read. */
export class MaskedBlock {
  readonly source: Block
  readonly plainKey: string
  /** A catalog's tools, masked. */
  readonly tools: Tool[] | undefined
  readonly #masking: SessionMasking
  readonly #text: MaskedText
  /** A keyed hash of each stretch so far that has a mask. */
  #masks = ''

  constructor(source: Block, plainKey: string, masking: SessionMasking) {
    this.source = source
    this.plainKey = plainKey
    this.tools = source.type === 'catalog' ? maskStrings(source.tools, masking) : undefined
    this.#masking = masking
    this.#text = new MaskedText(source.type === 'catalog' ? '' : source.text, masking, {
      fromFiles: showsFiles(source),
    })
  }

  /** Known once `stretches` has been read to its end. */
  get key(): string {
    return withVariant(this.plainKey, this.#masks)
  }

  get hasMasks(): boolean {
    return this.#masks !== ''
  }

  /** Learns the secrets of its next stretch. Gives that one's length, or 0 when there is no more to learn. */
  survey(): number {
    if (!this.#isAction) return this.#text.survey()
    this.#maskedArguments()
    return 0
  }

  *stretches(): Generator<string> {
    this.#masks = ''
    for (const { text, masked } of this.#masked()) {
      if (masked) this.#masks += this.#masking.seen.keyedDigest(text)
      yield text
    }
  }

  async maskWhole(): Promise<void> {
    let length = 0
    for (const stretch of this.stretches()) length = await takeTurns(length + stretch.length)
  }

  get #isAction(): boolean {
    const { source } = this
    return source.type === 'entry' && source.role === 'action' && source.text.length <= LIMITS.decisionBytes
  }

  #masked(): Iterable<Stretch> {
    const { source, tools } = this
    if (source.type === 'catalog') {
      return [{ text: renderCatalog(tools ?? []), masked: JSON.stringify(tools) !== JSON.stringify(source.tools) }]
    }
    const json = this.#isAction ? this.#maskedArguments() : undefined
    if (json === undefined) return this.#text.stretches()
    return [{ text: json, masked: json !== source.text }]
  }

  /** Undefined where they are no JSON, as another model may have written them. */
  #maskedArguments(): string | undefined {
    const { text } = this.source as Block & { type: 'entry' }
    return attempt(() => {
      const values: unknown = JSON.parse(text)
      const masked = JSON.stringify(maskStrings(values, this.#masking))
      return masked === JSON.stringify(values) ? text : masked
    })
  }
}

/** Takes the characters that were worked through since others last had a turn, and gives that count after it. */
export async function takeTurns(length: number): Promise<number> {
  if (length < TURN) return length
  await letOthersIn()
  return 0
}

/**
 * Learns the secrets of all blocks before any is masked, since an earlier one may hold bare what a later one names.
 * `onNext` is told of the blocks a few at a time, before they are searched.
 */
export async function survey(
  blocks: MaskedBlock[],
  maxTokens: number,
  onNext: (blocks: MaskedBlock[]) => void,
): Promise<void> {
  let [left, sinceTurn] = [maxTokens * CHARACTERS_PER_TOKEN, 0]
  for (const next of pack(blocks, TURN, ({ source }) => (source.type === 'catalog' ? 0 : source.text.length))) {
    onNext(next)
    for (const block of next) {
      for (let length = block.survey(); length > 0; length = block.survey()) {
        left -= length
        if (left < 0) return
        sinceTurn = await takeTurns(sinceTurn + length)
      }
    }
  }
}
