import type { HeldResult, HoldReason } from './agents.ts'

export const WHY_HELD: Record<HoldReason, string> = {
  stopped: 'Its Codex thread was stopped with Esc.',
  closed: 'Its Codex thread is not open.',
  unreachable: 'Its Codex thread could not be woken.',
  unread: 'Its Codex thread was woken, and did not take it.',
}

export function howToRead({ agentId, run }: HeldResult): string {
  return `Ask that thread for its DSH results, or run \`dsh-fusion agents result ${agentId} --run ${run}\`.`
}
