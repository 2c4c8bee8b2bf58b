// Masking changes few of a text's pieces. So the tokenizer's thread can count them while this one looks for secrets.
import { cut } from './pieces.ts'

export type CountTokens = (texts: string[]) => Promise<number[]>

/** The most characters that wait for the tokenizer on a guess, since the steps of other sessions queue behind them. */
export const MOST_AHEAD = 256 * 1024

/** Counts tokens for one upload. A count is found by its piece's text, so one that masking outdates is never used. */
export class CountsAhead {
  readonly #count: CountTokens
  readonly #known = new Map<string, number>()
  #counting: Promise<unknown> = Promise.resolve()
  #waiting = 0

  constructor(count: CountTokens) {
    this.#count = count
  }

  /** Begins to count the pieces of texts that will probably be asked for, unless the tokenizer is behind. */
  foresee(texts: string[]): void {
    const length = texts.reduce((sum, text) => sum + text.length, 0)
    if (length === 0 || this.#waiting + length > MOST_AHEAD) return
    this.#waiting += length
    const counted = this.#learn(texts.flatMap((text) => cut(Buffer.from(text)).map(String)))
      // `count` tries these pieces again, and reports the failure.
      .catch(() => {})
      .then(() => {
        this.#waiting -= length
      })
    this.#counting = Promise.all([this.#counting, counted])
  }

  readonly count: CountTokens = async (pieces) => {
    await this.#counting
    const known = pieces.map((piece) => this.#known.get(piece))
    const unknown = pieces.filter((_, at) => known[at] === undefined)
    const others = unknown.length > 0 ? await this.#count(unknown) : []
    return known.map((tokens) => tokens ?? (others.shift() as number))
  }

  async #learn(pieces: string[]): Promise<void> {
    const counts = await this.#count(pieces)
    for (const [at, piece] of pieces.entries()) this.#known.set(piece, counts[at] as number)
  }
}
