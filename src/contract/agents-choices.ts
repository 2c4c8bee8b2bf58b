import { FusionError } from '../base/errors.ts'

export function requireOneOf(offered: string[], wanted: string, problem: string): void {
  if (!offered.includes(wanted)) {
    throw new FusionError('bad_request', problem, `Choose one of: ${offered.join(', ') || 'none'}.`)
  }
}
