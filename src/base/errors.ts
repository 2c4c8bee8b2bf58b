export const FAILURE_CODES = [
  'bad_config',
  'bad_request',
  'unauthorized',
  'not_found',
  'conflict',
  'too_large',
  'queue_full',
  'journal',
  'daemon_down',
  'version_mismatch',
  'internal',
  'unknown_route',
  /** The daemon lacks the base link or a block that an upload refers to. Send the snapshot whole. */
  'missing_content',
  'context_overflow',
  'no_brain',
  'timeout',
  'cancelled',
  /** No stream was attached for a while. A caller that is alive to read this asks again under a new id. */
  'abandoned',
  'refused',
  'brain_failed',
  'invalid_decision',
] as const
export type FailureCode = (typeof FAILURE_CODES)[number]

/** Why a request failed, as the journal keeps it. */
export interface Failure {
  code: FailureCode
  message: string
}

/** What is wrong, and what the user can do about it. `fix` is empty where there is nothing to add. */
export interface Advice {
  problem: string
  fix: string
  /** The two as one text, by language, for a page that is not in English. */
  translations?: Record<string, string> | undefined
}

export function adviceText({ problem, fix }: Advice): string {
  return `${problem} ${fix}`.trim()
}

/** An error written for the user, and so shown without a stack. Its message is the problem, and then the fix. */
export class FusionError extends Error {
  readonly code: FailureCode
  readonly problem: string
  readonly fix: string
  readonly translations: Advice['translations']

  constructor(code: FailureCode, problem: string, fix = '', options?: ErrorOptions & Pick<Advice, 'translations'>) {
    super(adviceText({ problem, fix }), options)
    this.name = 'FusionError'
    this.code = code
    this.problem = problem
    this.fix = fix
    this.translations = options?.translations
  }

  get failure(): Failure {
    return { code: this.code, message: this.message }
  }

  /** How it crosses to another process. The body of every control API error is `{error}`. */
  toJSON(): Failure & Advice {
    return { ...this.failure, problem: this.problem, fix: this.fix }
  }
}

/** The error that `toJSON` was given, or undefined for any other value. Version 0.1.0 sends only code and message. */
export function readError(value: unknown): FusionError | undefined {
  const { code, message, problem = message, fix = '' } = Object(value)
  const isError = typeof code === 'string' && typeof problem === 'string' && typeof fix === 'string'
  return isError
    ? new FusionError(FAILURE_CODES.find((known) => known === code) ?? 'internal', problem, fix)
    : undefined
}

export function adviceOf(error: unknown): Advice {
  return error instanceof FusionError
    ? { problem: error.problem, fix: error.fix }
    : { problem: messageOf(error), fix: '' }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}
