import type { Clock } from './clock.ts'

/** Starts listening for changes, and returns a function that stops it. */
export type Subscribe = (listener: () => void) => () => void

/** Runs a job once, at the earliest of the times that were asked for. A burst of changes so costs one run. */
export class Pacer {
  readonly #clock: Clock
  readonly #job: () => void
  #timer: { due: number; cancel(): void } | undefined

  constructor(clock: Clock, job: () => void) {
    this.#clock = clock
    this.#job = job
  }

  within(ms: number): void {
    const due = this.#clock.now() + ms
    if (this.#timer && this.#timer.due <= due) return
    this.cancel()
    const cancel = this.#clock.after(ms, () => {
      this.#timer = undefined
      this.#job()
    })
    this.#timer = { due, cancel }
  }

  cancel(): void {
    this.#timer?.cancel()
    this.#timer = undefined
  }
}
