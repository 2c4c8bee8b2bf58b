import type { HeldResult } from './agents.ts'
import { HELD } from './words/held.ts'

/** Why a result is held and how to get it, for a terminal or a notification. */
export function heldAdvice({ agentId, run, reason }: HeldResult): string {
  const command = `dsh-fusion agents result ${agentId} --run ${run}`
  return `${HELD.en.why[reason]} Ask that thread for its DSH results, or run \`${command}\`.`
}
