import { FusionError } from '../../base/errors.ts'
import type { Guide } from './guide.ts'

/** Lets the other steps of a command run after one has failed, and fails the command at its end. */
export class Shortfalls {
  readonly #guide: Guide
  readonly #subjects: string[] = []

  constructor(guide: Guide) {
    this.#guide = guide
  }

  async survive<Result>(subject: string, work: () => Result | Promise<Result>): Promise<Result | undefined> {
    try {
      return await work()
    } catch (error) {
      // A system error names its file and its cause. Anything else is a fault of ours, and keeps its stack.
      if (!(error instanceof FusionError) && !(error instanceof Error && 'syscall' in error)) throw error
      this.#guide.warn(error.message)
      this.#subjects.push(subject)
      return undefined
    }
  }

  throwIfAny(command: string): void {
    if (this.#subjects.length === 0) return
    throw new FusionError(
      'internal',
      `Not finished: ${this.#subjects.join(', ')}. See above, then run \`${command}\` again.`,
    )
  }
}
