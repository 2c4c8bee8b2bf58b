import type { Advice } from '../base/errors.ts'
import type { TunnelConfig } from '../config/tunnel.ts'
import { advise } from './advice.ts'
import { PROBLEMS } from './words/problems.ts'

/** The program that a tunnel needs, and what to say when it is not there. */
export function tunnelCommand(config: TunnelConfig): { command: string; missing: Advice } {
  const key = config.kind === 'openai' ? 'clientCommand' : 'command'
  const command = config[key]
  return { command, missing: advise(PROBLEMS, (words) => [words.noProgram(command), words.installProgram[key]]) }
}
