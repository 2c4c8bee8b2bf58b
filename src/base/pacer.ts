import type { EventEmitter } from 'node:events'
import type { Clock } from './clock.ts'

/** Starts listening for changes, and returns a function that stops it. */
export type Subscribe = (listener: () => void) => () => void

export function changesOf(emitter: EventEmitter<{ change: [] }>): Subscribe {
  return (listener) => {
    // Each open page listens, so many listeners are no leak.
    emitter.setMaxListeners(0).on('change', listener)
    return () => emitter.off('change', listener)
  }
}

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
