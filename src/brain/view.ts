import type { BrainView } from '../contract/overview.ts'
import { brainId, type Conversation } from '../queue/conversations.ts'
import type { Queue } from '../queue/queue.ts'
import { QUIET_MS } from '../queue/waiting.ts'
import { contextUsed, toBrain } from './memory.ts'

export function viewBrain(queue: Queue, conversation: Conversation): BrainView {
  const { id, firstContact, lastContact, memory } = toBrain(conversation)
  const now = queue.clock.now()
  const claim = queue.claims.liveOf(id)
  const state = (): BrainView['state'] => {
    if (claim) return (claim.suspectAt ?? 0) <= now ? 'stalled' : claim.state === 'reading' ? 'reading' : 'thinking'
    if (conversation.state === 'resting') return 'resting'
    const betweenPolls = conversation.state === 'active' && now - lastContact < QUIET_MS
    return queue.polls.isPolling(id) || betweenPolls ? 'polling' : 'silent'
  }
  return {
    id: brainId(id),
    state: state(),
    firstContact,
    lastContact,
    turnStartedAt: memory.turnStartedAt,
    contextUsed: contextUsed(memory),
    sessions: memory.bases.map(({ session }) => session),
    request: claim ? queue.requests.bySeq(claim.request).id : null,
    decisions: memory.decisions,
  }
}
