import { messageOf } from '../../base/errors.ts'

/** One line of `dsh-fusion doctor`. It holds no secret. Only `fail` makes the exit code 1. */
export type Check = { id: string; message: string } & (
  | { status: 'ok' | 'skip' }
  | { status: 'warn' | 'fail'; fix: string }
)

export const ok = (id: string, message: string): Check => ({ id, status: 'ok', message })
/** The subject is not in use, or cannot be checked until another check passes. */
export const skip = (id: string, message: string): Check => ({ id, status: 'skip', message })
export const warn = (id: string, message: string, fix: string): Check => ({ id, status: 'warn', message, fix })
export const fail = (id: string, message: string, fix: string): Check => ({ id, status: 'fail', message, fix })

/** Runs checks so that an error fails them alone. A `FusionError` says its cause first and its fix after. */
export async function attempt(id: string, run: () => Check | Check[] | Promise<Check | Check[]>): Promise<Check[]> {
  try {
    return [await run()].flat()
  } catch (error) {
    return [{ id, status: 'fail', ...splitAdvice(messageOf(error)) }]
  }
}

export function splitAdvice(text: string): { message: string; fix: string } {
  const [, message = text, fix = 'Correct this and run `dsh-fusion doctor` again.'] =
    /^([^\n]+?\.) (?=[A-Z`])([^\n]+)$/.exec(text) ?? []
  return { message, fix }
}
