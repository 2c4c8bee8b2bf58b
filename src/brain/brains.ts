import { z } from 'zod'
import { normalizeCode, randomCode } from '../base/codes.ts'
import { FusionError } from '../base/errors.ts'
import type { Route } from '../config/routes.ts'
import type { BrainView, Overview } from '../contract/overview.ts'
import type { Gateway } from '../gateway/gateway.ts'
import { jsonColumn } from '../journal/json-column.ts'
import { type BrainFilter, type BrainRow, keyOf, shownId } from '../queue/brain-rows.ts'
import { QUIET_MS } from '../queue/waiting.ts'
import { ID_LENGTH } from './cursor.ts'
import { heldSchema } from './state/held.ts'
import { readingSchema } from './state/reading.ts'
import { turnSchema } from './state/turn.ts'

const memorySchema = z.object({ held: heldSchema, reading: readingSchema, turn: turnSchema, decisions: z.number() })
type Memory = z.infer<typeof memorySchema>
const readMemory = jsonColumn('conversations.memory', memorySchema, '')

/** A chat that serves a route. */
export type Brain = Omit<BrainRow, 'memory'> & Memory

function emptyMemory(now: number): Memory {
  return {
    held: { spent: 0, shared: [], bases: [] },
    reading: { position: 0, delivery: null, resentNonce: null, forgotten: null },
    turn: { startedAt: now, idleSince: now, paused: false, acting: [], streak: null },
    decisions: 0,
  }
}

/** A memory only saves sending things again, so one that cannot be read is taken to hold nothing. */
function toBrain({ memory, ...row }: BrainRow): Brain {
  return { ...row, ...readMemory(memory, () => emptyMemory(row.lastContact)) }
}

function toRow({ held, reading, turn, decisions, ...row }: Brain): BrainRow {
  return { ...row, memory: JSON.stringify({ held, reading, turn, decisions }) }
}

/** The one place that loads and saves Brains, and what the user can see and do about them. */
export class Brains {
  readonly #gateway: Gateway

  constructor(gateway: Gateway) {
    this.#gateway = gateway
  }

  load(filter?: BrainFilter): Brain[] {
    return this.#gateway.queue.brains(filter).map(toBrain)
  }

  create(route: Route, chat: string | null): Brain {
    const { queue, clock, random } = this.#gateway
    const now = clock.now()
    const brain: Brain = {
      ...{ id: randomCode(ID_LENGTH, random), route: route.id, key: keyOf(route), chat, state: 'active' },
      ...{ firstContact: now, lastContact: now, ...emptyMemory(now) },
    }
    queue.addBrain(toRow(brain))
    return brain
  }

  save(brain: Brain): void {
    this.#gateway.queue.saveBrain(toRow(brain))
  }

  /** Takes the Brain's claim back and turns its calls away, until its chat is started anew. */
  retire(id: string): void {
    const { queue } = this.#gateway
    queue.transaction(() => queue.retire(this.#shown(id)))
  }

  /** Records that the Brain's turn has ended, so that its next call begins a new one. */
  endTurn(id: string): void {
    const { queue } = this.#gateway
    const row = this.#shown(id)
    if (row.state === 'active') queue.transaction(() => queue.endTurn(row))
  }

  /** The id that users see of a chat's Brain. Of chats that are not named, the one that called last. */
  idOfChat(route: string, chat: string | null): string | null {
    const row = this.#gateway.queue.brains({ route, ...(chat && { chat }) }).find((one) => one.chat === chat)
    return row ? shownId(row.id) : null
  }

  overview(): Overview {
    const brains = Map.groupBy(this.load(), ({ route, state }) => state !== 'retired' && route)
    return {
      routes: this.#gateway.settings.routes.map(({ id, modelId, reasoningEffort, contextWindow, chatBudget }) => ({
        ...{ id, modelId, reasoningEffort, contextWindow, chatBudget },
        brains: (brains.get(id) ?? []).map((brain) => this.#view(brain)),
      })),
      open: this.#gateway.open(),
      totals: this.#gateway.queue.requests.totals(),
    }
  }

  onChange(listener: () => void): () => void {
    return this.#gateway.onChange(listener)
  }

  #shown(id: string): BrainRow {
    const found = this.#gateway.queue.brains().find((row) => shownId(row.id) === normalizeCode(id))
    if (!found) throw new FusionError('not_found', `There is no Brain "${id}".`, 'See `dsh-fusion status`.')
    return found
  }

  #view({ id, state, firstContact, lastContact, held, reading, turn, decisions }: Brain): BrainView {
    const { queue, clock } = this.#gateway
    const now = clock.now()
    const claim = queue.liveClaimOf(id)
    const shownState = (): BrainView['state'] => {
      if (claim) return (claim.suspectAt ?? 0) <= now ? 'stalled' : claim.state === 'reading' ? 'reading' : 'thinking'
      if (state === 'resting') return 'resting'
      const betweenPolls = state === 'active' && now - lastContact < QUIET_MS
      return queue.isPolling(id) || betweenPolls ? 'polling' : 'silent'
    }
    return {
      ...{ id: shownId(id), state: shownState(), firstContact, lastContact, turnStartedAt: turn.startedAt, decisions },
      contextUsed: held.spent - (reading.delivery?.result?.since ?? held.bases[0]?.since ?? held.spent),
      sessions: held.bases.map(({ session }) => session),
      request: claim ? queue.requests.bySeq(claim.request).id : null,
    }
  }
}
