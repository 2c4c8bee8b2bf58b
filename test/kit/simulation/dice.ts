import { hash } from 'node:crypto'

/** Seeded randomness: one seed is one schedule. */
export class Dice {
  readonly #seed: number
  #pool = Buffer.alloc(0)
  #draws = 0

  constructor(seed: number) {
    this.#seed = seed
  }

  readonly bytes = (count: number): Buffer => {
    if (this.#pool.length < count) this.#pool = hash('sha512', `${this.#seed} ${this.#draws++}`, 'buffer')
    const drawn = this.#pool.subarray(0, count)
    this.#pool = this.#pool.subarray(count)
    return drawn
  }

  below(limit: number): number {
    return this.bytes(4).readUInt32BE() % limit
  }

  chance(share: number): boolean {
    return this.below(10_000) < share * 10_000
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)] as T
  }

  /** Picks a key with the likelihood of its weight. */
  weighted<Key extends string>(weights: Record<Key, number>): Key {
    const entries = Object.entries(weights) as [Key, number][]
    return this.pick(entries.flatMap(([key, weight]) => Array<Key>(weight).fill(key)))
  }
}
