import { normalizeCode } from '../base/codes.ts'
import { FusionError } from '../base/errors.ts'
import type { Gateway } from '../contract/gateway.ts'
import type { BrainView, RequestView } from '../contract/overview.ts'
import type { Label } from '../journal/stored-block.ts'
import type { Callers } from '../queue/callers.ts'
import { brainId, type Conversation } from '../queue/conversations.ts'
import type { Queue } from '../queue/queue.ts'
import type { Request } from '../queue/requests.ts'
import { waitingOf } from '../queue/waiting.ts'

/** How the Brain's side words things. */
interface BrainViews {
  viewBrain(queue: Queue, conversation: Conversation): BrainView
  describeEntry(label: Label): string
}

export function createGateway(queue: Queue, callers: Callers, { viewBrain, describeEntry }: BrainViews): Gateway {
  const { requests, conversations, snapshots } = queue

  function view(request: Request): RequestView {
    const { id, route, session, purpose, state, createdAt, endedAt, outcome } = request
    const { attempts, entries, tokens, bytes, pages, sentBytes } = request
    return {
      ...{ id, route, session, purpose, state, createdAt, endedAt, attempts, entries, tokens, bytes, pages, sentBytes },
      waiting: outcome ? null : waitingOf(queue, request),
      kind: outcome?.type === 'decided' ? outcome.decision.kind : null,
      failure: outcome?.type === 'failed' ? outcome.failure : null,
    }
  }

  function findBrain(id: string): Conversation {
    const found = conversations.all().find((conversation) => brainId(conversation.id) === normalizeCode(id))
    if (!found) throw new FusionError('not_found', `There is no Brain "${id}". See \`dsh-fusion status\`.`)
    return found
  }

  return {
    overview() {
      const brains = Map.groupBy(conversations.all(), ({ route, state }) => state !== 'retired' && route)
      return {
        routes: queue.settings.routes.map(({ id, modelId, reasoningEffort, contextWindow, chatBudget }) => ({
          ...{ id, modelId, reasoningEffort, contextWindow, chatBudget },
          brains: (brains.get(id) ?? []).map((conversation) => viewBrain(queue, conversation)),
        })),
        open: requests.open().map(view),
        totals: requests.totals(),
      }
    },
    list: (filter = {}) => requests.list(filter).map(view),
    detail(id) {
      const request = requests.byPrefix(id)
      return { ...view(request), timeline: requests.timeline(request.seq) }
    },
    snapshot(id) {
      const { kept, system, catalog, head, outcome } = requests.byPrefix(id)
      if (!kept)
        throw new FusionError('not_found', 'This snapshot was dropped to keep the journal under journal.maxMegabytes.')
      const text = (hash: string): string => snapshots.content(hash).body.toString()
      return {
        system: text(system),
        catalog: text(catalog),
        entries: snapshots
          .history(head)
          .entries.map(({ hash, label }) => ({ label: describeEntry(label), text: text(hash) })),
        decision: outcome?.type === 'decided' ? outcome.decision : null,
      }
    },
    cancel(id) {
      const request = requests.byPrefix(id)
      queue.fail(request, { code: 'cancelled', message: 'The request was cancelled.' })
      return view(requests.bySeq(request.seq))
    },
    async purge() {
      callers.holdOutcomes()
      const kept = requests.countOpen()
      try {
        return { purged: await queue.retention.purge(), kept }
      } catch (error) {
        if (!(error instanceof FusionError)) throw error
        throw new FusionError(error.code, `The purge is not complete. ${error.message}`, { cause: error })
      } finally {
        queue.emit('change')
      }
    },
    retire(id) {
      const conversation = findBrain(id)
      queue.transaction(() => {
        queue.release(conversation)
        conversations.update({ ...conversation, state: 'retired' })
      })
    },
    endTurn(id) {
      const conversation = findBrain(id)
      if (conversation.state !== 'active') return
      queue.transaction(() => {
        queue.suspect(conversation.id)
        conversations.update({ ...conversation, state: 'ended' })
      })
    },
    onChange(listener) {
      queue.on('change', listener)
      return () => queue.off('change', listener)
    },
  }
}
