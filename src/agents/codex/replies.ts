import type { AgentReader } from '../extension.ts'
import { jsonBytes } from '../text.ts'
import type { Parent } from './parent.ts'
import { completionText } from './receipt.ts'
import type { Channel, Completion, CompletionStore } from './store.ts'

/** Codex cuts the middle out of a tool's output past about 12,000 bytes. */
const REPLY_BYTES = 11_000

export const END_TURN =
  'The user may have just closed this thread. End your turn now, and call no tool. If it is open, it is woken again.'

export function howItComes(channel: Channel, agentId: string): string {
  if (channel === 'reply') {
    return `This thread cannot be woken. Call dsh_wait with agent_id "${agentId}" before you end your turn.`
  }
  const how =
    channel === 'socket'
      ? 'The result will reach this thread as dsh_completion'
      : 'A notice of the result will reach this thread'
  return `${how} and wake it. Do other work or end your turn. Do not poll or wait.`
}

function waitCall({ agentId, run }: Completion): string {
  return `dsh_wait with agent_id "${agentId}" and run ${run}`
}

/** Journals that a result goes out in the reply to the parent's call. Returns false if it has just gone another way. */
export function handOver(store: CompletionStore, row: Completion, { turnId, callId }: Parent): boolean {
  return store.move(row, 'sent', { turnId, callId }) !== undefined
}

/** The results that could not wake the parent, as many as fit beside `reply`. */
export function waitingResults(
  store: CompletionStore,
  agents: AgentReader,
  parent: Parent,
  reply: object | undefined,
): string[] {
  const blocks: string[] = []
  let bytes = jsonBytes(reply ?? {})
  const left: Completion[] = []
  for (const row of store.owed(parent.threadId)) {
    const result = row.state !== 'sent' && agents.result(row.agentId, row.run)
    if (!result) continue
    const block = `dsh_completion, which could not reach you earlier: ${completionText(result)}`
    const size = Buffer.byteLength(block)
    if (bytes + size > REPLY_BYTES) left.push(row)
    else if (handOver(store, row, parent)) {
      blocks.push(block)
      bytes += size
    }
  }
  if (!left[0]) return blocks
  return [...blocks, `Results still waiting: ${left.length}. For the next, call ${waitCall(left[0])}.`]
}

/** For wake-ups that Codex can no longer be asked about: sending them again could double them, and silence lose them. */
export function unconfirmedResults(store: CompletionStore, parent: Parent): string[] {
  return store
    .owed(parent.threadId)
    .filter((row) => row.state === 'sent' && row.callId === null && handOver(store, row, parent))
    .map((row) => `A result may not have reached you. If you lack it, call ${waitCall(row)}.`)
}
