import * as clack from '@clack/prompts'
import { wrapAnsi } from 'fast-wrap-ansi'
import { FusionError } from '../../base/errors.ts'
import type { Check } from './check.ts'

type Choice<Value> = clack.Option<Value> & { value: Value }

const INTERRUPTED = 130
const STOPPED = 'Stopped. What is done stays done: run the command again to go on.'

function leave(): never {
  clack.cancel(STOPPED)
  process.exit(INTERRUPTED)
}

/** Ctrl-C under a spinner makes clack exit with 0, which would let `setup && next` go on. */
function markInterrupted(code: number): void {
  if (code !== 0) return
  clack.cancel(STOPPED)
  process.exitCode = INTERRUPTED
}

function answered<Value>(answer: Value | symbol): Value {
  return clack.isCancel(answer) ? leave() : (answer as Value)
}

/** Questions and a tick list. With `yes`, or with no terminal, it prints plain lines and never reads input. */
export class Guide {
  readonly interactive: boolean
  readonly #command: string
  readonly #log: (line: string) => void
  readonly #failedSteps: string[] = []
  #spinning?: { spinner: clack.SpinnerResult; label: string }

  /** With `json`, standard output is left to the caller, and the lines go to standard error. */
  constructor(command: string, { yes = false, json = false }: { yes?: boolean; json?: boolean } = {}) {
    this.#command = `dsh-fusion ${command}`
    this.#log = json ? console.error : console.log
    this.interactive = !yes && !json && process.stdin.isTTY === true && process.stdout.isTTY === true
    if (this.interactive) clack.intro(this.#command)
  }

  /** For a command that must not go ahead unasked: with no terminal it needs `--yes`. */
  static asking(command: string, { yes = false }: { yes?: boolean }): Guide {
    const guide = new Guide(command, { yes })
    if (yes || guide.interactive) return guide
    const problem = `\`dsh-fusion ${command}\` asks questions, and there is no terminal.`
    throw new FusionError('bad_request', problem, 'Add --yes to go ahead without them.')
  }

  outro(text: string): void {
    this.#print((wrapped) => clack.outro(wrapped.replaceAll('\n', '\n   ')), '', text)
  }

  done(text: string): void {
    this.#print(clack.log.success, 'ok    ', text)
  }

  info(text: string): void {
    this.#print(clack.log.info, '      ', text)
  }

  warn(text: string): void {
    this.#print(clack.log.warn, 'warn  ', text)
  }

  report(check: Check): void {
    if ('fix' in check) this.warn(`${check.message} ${check.fix}`)
    else this.done(check.message)
  }

  /** Prints text with no frame, indent or wrapping, so that it can be copied as it is. */
  copyable(text: string): void {
    this.#log(`\n${text}${this.interactive ? '' : '\n'}`)
  }

  /** Shows `label` while `work` runs, and leaves nothing on the screen. */
  async busy<Result>(label: string, work: () => Promise<Result>): Promise<Result> {
    if (!this.interactive) return work()
    const spinner = clack.spinner({ withGuide: false, onCancel: leave })
    this.#spinning = { spinner, label }
    spinner.start(label)
    process.once('exit', markInterrupted)
    try {
      return await work()
    } finally {
      process.off('exit', markInterrupted)
      spinner.clear()
      this.#spinning = undefined
    }
  }

  /** Replaces the label that `busy` shows. */
  relabel(label: string): void {
    if (this.#spinning) this.#spinning.label = label
    this.#spinning?.spinner.message(label)
  }

  /** As `busy`, and then ticks the step off as `summary` says. A failure is thrown on. */
  async step<T>(label: string, work: () => Promise<T>, summary: string | ((result: T) => string)): Promise<T> {
    const result = await this.busy(label, work)
    this.done(typeof summary === 'string' ? summary : summary(result))
    return result
  }

  /** Lets the other steps of a command go on if this one fails. `requireFinished` then fails the command at its end. */
  async tryStep<Result>(subject: string, work: () => Result | Promise<Result>): Promise<Result | undefined> {
    try {
      return await work()
    } catch (error) {
      // A system error names its file and its cause. Anything else is a fault of ours, and keeps its stack.
      if (!(error instanceof FusionError) && !(error instanceof Error && 'syscall' in error)) throw error
      this.warn(error.message)
      this.#failedSteps.push(subject)
      return undefined
    }
  }

  requireFinished(): void {
    if (this.#failedSteps.length === 0) return
    const fix = `See above, then run \`${this.#command}\` again.`
    throw new FusionError('internal', `Not finished: ${this.#failedSteps.join(', ')}.`, fix)
  }

  /** `unasked` is the answer when nobody can be asked. */
  async confirm(
    message: string,
    { initial = true, unasked = initial }: { initial?: boolean; unasked?: boolean } = {},
  ): Promise<boolean> {
    return this.interactive ? answered<boolean>(await clack.confirm({ message, initialValue: initial })) : unasked
  }

  /** The first choice is the default, and the answer when nobody can be asked. */
  async select<Value extends string>(message: string, options: [Choice<Value>, ...Choice<Value>[]]): Promise<Value> {
    return this.interactive ? answered<Value>(await clack.select({ message, options })) : options[0].value
  }

  /** Only for an interactive guide. `check` returns what is wrong with an answer. */
  async text(
    message: string,
    check: (answer: string) => string | undefined,
    { secret, initial }: { secret?: boolean; initial?: string } = {},
  ): Promise<string> {
    const ask = secret ? clack.password : clack.text
    const answer = await ask({ message, initialValue: initial, validate: (text) => check(text?.trim() ?? '') })
    return answered<string>(answer).trim()
  }

  #print(framed: (text: string) => void, mark: string, text: string): void {
    // Without this the terminal would break lines within a word, and through the frame.
    const width = Math.min(100, Math.max(40, (process.stdout.columns || 80) - 6))
    this.#spinning?.spinner.clear()
    if (this.interactive) framed(wrapAnsi(text, width))
    else this.#log(mark + text.replaceAll('\n', `\n${' '.repeat(mark.length)}`))
    this.#spinning?.spinner.start(this.#spinning.label)
  }
}
