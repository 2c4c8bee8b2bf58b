import { z } from 'zod'
import { normalizeCode, randomCode } from '../base/codes.ts'
import type { Route } from '../config/routes.ts'
import { refusal } from '../contract/advice.ts'
import type { BrainView, Overview } from '../contract/overview.ts'
import { PROBLEMS } from '../contract/words/problems.ts'
import type { Gateway } from '../gateway/gateway.ts'
import { jsonColumn } from '../journal/json-column.ts'
import { type BrainFilter, type BrainRow, keyOf, shownId } from '../queue/brain-rows.ts'
import type { Claim } from '../queue/claims.ts'
import { QUIET_MS } from '../queue/waiting.ts'
import { ID_LENGTH } from './cursor.ts'
import { heldSchema } from './state/held.ts'
import { readingSchema } from './state/reading.ts'
import { turnEnd, turnSchema } from './state/turn.ts'

const memorySchema = z.object({
  held: heldSchema,
  reading: readingSchema,
  turn: turnSchema,
  decisions: z.number(),
  /** About how many tokens of replies it was sent. Unlike `held.spent` it allows for nothing unseen. */
  received: z.number(),
})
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
    received: 0,
  }
}

/** A memory only saves sending things again, so one that cannot be read is taken to hold nothing. */
function toBrain({ memory, ...row }: BrainRow): Brain {
  return { ...row, ...readMemory(memory, () => emptyMemory(row.lastContact)) }
}

/** What changes its length most often comes last, where it moves the fewest of the journal's pages. */
function toRow({ held, reading, turn, decisions, received, ...row }: Brain): BrainRow {
  return { ...row, memory: JSON.stringify({ held, turn, decisions, received, reading }) }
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
      totals: this.#gateway.queue.totals(),
    }
  }

  onChange(listener: () => void): () => void {
    return this.#gateway.onChange(listener)
  }

  #shown(id: string): BrainRow {
    const found = this.#gateway.queue.brains().find((row) => shownId(row.id) === normalizeCode(id))
    if (!found) throw refusal('not_found', PROBLEMS, (words) => [words.noBrain(id), words.seeStatus])
    return found
  }

  #view(brain: Brain): BrainView {
    const { id, firstContact, lastContact, held, turn, decisions, received } = brain
    const { queue, settings } = this.#gateway
    const claim = queue.liveClaimOf(id)
    const state = this.#shownState(brain, claim)
    const isInTurn = brain.state === 'active' && state !== 'silent' && state !== 'stalled'
    return {
      ...{ id: shownId(id), state, firstContact, lastContact, turnStartedAt: turn.startedAt, decisions },
      turnEndsAt: isInTurn ? turnEnd(turn, settings.config.timeouts) : null,
      contextUsed: received,
      sessions: held.bases.map(({ session }) => session),
      request: claim ? queue.requests.bySeq(claim.request).id : null,
    }
  }

  #shownState({ id, state, lastContact }: Brain, claim: Claim | undefined): BrainView['state'] {
    const { queue, clock } = this.#gateway
    const now = clock.now()
    if (claim) return (claim.suspectAt ?? 0) <= now ? 'stalled' : claim.state === 'reading' ? 'reading' : 'thinking'
    if (state === 'resting') return 'resting'
    if (queue.isPolling(id)) return 'polling'
    return state === 'active' && now - lastContact < QUIET_MS && !queue.hasHungUp(id) ? 'between' : 'silent'
  }
}
