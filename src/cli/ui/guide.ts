import * as clack from '@clack/prompts'
import { FusionError } from '../../base/errors.ts'

export interface Choice<Value> {
  value: Value
  label: string
  hint?: string
}

/** What a running step may show. */
export interface Progress {
  /** Replaces the step's label. */
  label(text: string): void
  /** Prints advice that stays on the screen. */
  advise(text: string): void
}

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

/** Breaks at spaces, so that the terminal does not break within a word or through the frame. */
function wrap(text: string): string {
  const width = Math.min(100, Math.max(40, (process.stdout.columns || 80) - 6))
  return text.replace(new RegExp(`^.{${width + 1},}`, 'gm'), (line) =>
    line.replace(new RegExp(`(.{1,${width}})(?: |$)`, 'g'), '$1\n').trimEnd(),
  )
}

function answered<Value>(answer: Value | symbol): Value {
  return clack.isCancel(answer) ? leave() : (answer as Value)
}

/** Questions and a tick list. With `yes`, or with no terminal, it prints plain lines and never reads input. */
export class Guide {
  readonly interactive: boolean
  readonly #log: (line: string) => void

  /** With `json`, standard output is left to the caller, and the lines go to standard error. */
  constructor({ yes = false, json = false }: { yes?: boolean; json?: boolean } = {}) {
    this.#log = json ? console.error : console.log
    this.interactive = !yes && !json && process.stdin.isTTY === true && process.stdout.isTTY === true
  }

  /** For a command that must not go ahead unasked: with no terminal it needs `--yes`. */
  static asking(command: string, { yes = false }: { yes?: boolean }): Guide {
    const guide = new Guide({ yes })
    if (yes || guide.interactive) return guide
    const message = `\`dsh-fusion ${command}\` asks questions, and there is no terminal. Add --yes to go ahead without them.`
    throw new FusionError('bad_request', message)
  }

  intro(title: string): void {
    if (this.interactive) clack.intro(title)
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

  /** Prints text with no frame, indent or wrapping, so that it can be copied as it is. */
  copyable(text: string): void {
    this.#log(`\n${text}${this.interactive ? '' : '\n'}`)
  }

  /** Shows `label` while `work` runs, and leaves nothing on the screen. */
  async busy<Result>(label: string, work: (progress: Progress) => Result | Promise<Result>): Promise<Result> {
    const spinner = this.interactive ? clack.spinner({ withGuide: false, onCancel: leave }) : undefined
    let shown = label
    spinner?.start(label)
    if (spinner) process.once('exit', markInterrupted)
    try {
      return await work({
        label: (text) => {
          shown = text
          spinner?.message(text)
        },
        advise: (text) => {
          spinner?.clear()
          this.warn(text)
          spinner?.start(shown)
        },
      })
    } finally {
      process.off('exit', markInterrupted)
      spinner?.clear()
    }
  }

  /** As `busy`, and then ticks the step off as `summary` says. A failure is thrown on. */
  async step<Result>(
    label: string,
    work: (progress: Progress) => Result | Promise<Result>,
    summary: (result: Result) => string = () => label,
  ): Promise<Result> {
    const result = await this.busy(label, work)
    this.done(summary(result))
    return result
  }

  /** `unasked` is the answer when nobody can be asked. */
  async confirm(message: string, { initial = true, unasked = initial }: ConfirmOptions = {}): Promise<boolean> {
    return this.interactive ? answered<boolean>(await clack.confirm({ message, initialValue: initial })) : unasked
  }

  /** The first choice is the default, and the answer when nobody can be asked. */
  async select<Value extends string>(message: string, choices: [Choice<Value>, ...Choice<Value>[]]): Promise<Value> {
    if (!this.interactive) return choices[0].value
    return answered(await clack.select<string>({ message, options: choices })) as Value
  }

  /** Only for an interactive guide. `check` returns what is wrong with an answer. */
  async text(
    message: string,
    check: (answer: string) => string | undefined,
    { secret, initial }: TextOptions = {},
  ): Promise<string> {
    const ask = secret ? clack.password : clack.text
    return answered<string>(
      await ask({ message, initialValue: initial, validate: (answer) => check(answer?.trim() ?? '') }),
    ).trim()
  }

  #print(framed: (text: string) => void, mark: string, text: string): void {
    if (this.interactive) framed(wrap(text))
    else this.#log(mark + text.replaceAll('\n', `\n${' '.repeat(mark.length)}`))
  }
}

interface ConfirmOptions {
  initial?: boolean
  unasked?: boolean
}

interface TextOptions {
  secret?: boolean
  initial?: string
}
