import { setImmediate as settle } from 'node:timers/promises'
import type { Clock } from '../../../src/base/clock.ts'

/** Timers follow `elapsed`. A jump moves only the time of day, as a laptop's sleep or a corrected clock does. */
export class FakeClock implements Clock {
  elapsed = 0
  #offset = Date.UTC(2030, 0, 1)
  readonly #timers = new Set<{ at: number; run(): void }>()

  now(): number {
    return this.#offset + this.elapsed
  }

  after(ms: number, run: () => void): () => void {
    const timer = { at: this.elapsed + Math.max(0, ms), run }
    this.#timers.add(timer)
    return () => this.#timers.delete(timer)
  }

  jump(ms: number): void {
    this.#offset += ms
  }

  /** Runs each timer that falls due, and whatever it sets off. */
  async advance(ms: number): Promise<void> {
    const end = this.elapsed + ms
    for (;;) {
      await settle()
      const [timer] = [...this.#timers].filter(({ at }) => at <= end).sort((a, b) => a.at - b.at)
      this.elapsed = timer?.at ?? end
      if (!timer) return
      this.#timers.delete(timer)
      timer.run()
    }
  }
}
