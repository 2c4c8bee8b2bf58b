import { z } from 'zod'
import { normalizeCode, randomCode } from '../base/codes.ts'
import type { Route } from '../config/routes.ts'
import { refusal } from '../contract/advice.ts'
import type { BrainView, Overview } from '../contract/overview.ts'
import { PROBLEMS } from '../contract/words/problems.ts'
import type { Gateway } from '../gateway/gateway.ts'
import { jsonColumn } from '../journal/json-column.ts'
import { type BrainFilter, type BrainRow, EMPTY_RECORD, keyOf, shownId } from '../queue/brain-rows.ts'
import { ID_LENGTH, readCursor } from './cursor.ts'
import { heldSchema } from './state/held.ts'
import { identitySchema, newIdentity } from './state/identity.ts'
import { readingSchema } from './state/reading.ts'
import { turnEnd, turnSchema } from './state/turn.ts'

const memorySchema = z.object({
  held: heldSchema,
  reading: readingSchema,
  turn: turnSchema,
  decisions: z.number(),
  identity: identitySchema,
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
    identity: newIdentity(),
  }
}

/** A memory only saves sending things again, so one that cannot be read is taken to hold nothing. */
function toBrain({ memory, ...row }: BrainRow): Brain {
  return { ...row, ...readMemory(memory, () => emptyMemory(row.lastContact)) }
}

/**
 * SQLite writes only the pages of a row that differ. The long lists have their newest item first, so spaces in front of
 * them take up a change of length, and the rest stays on its pages. They add a quarter at most.
 */
function withSlack(part: object): string {
  const json = JSON.stringify(part)
  const step = 2 ** Math.floor(Math.log2(json.length / 4))
  return json.padStart(Math.ceil(json.length / step) * step)
}

function toRow({ held, reading, turn, decisions, identity, ...row }: Brain): BrainRow {
  // What changes its length most often comes last, where it moves nothing else.
  const rest = JSON.stringify({ identity, decisions, reading }).slice(1)
  return { ...row, memory: `{"held":${withSlack(held)},"turn":${withSlack(turn)},${rest}` }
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
      id: randomCode(ID_LENGTH, random),
      route: route.id,
      key: keyOf(route),
      chat,
      state: 'active',
      firstContact: now,
      lastContact: now,
      received: 0,
      record: EMPTY_RECORD,
      ...emptyMemory(now),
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

  /**
   * The id that users see of a chat's Brain on a route, and whether the chat has since called on another.
   * Of chats that are not named, it is the one that called last.
   */
  ofChat(route: string, chat: string | null): { id: string; hasLeft: boolean } | undefined {
    const rows = this.#gateway.queue.brains(chat === null ? { route } : { chat }).filter((row) => row.chat === chat)
    const row = rows.find((one) => one.route === route)
    return row && { id: shownId(row.id), hasLeft: row !== rows[0] }
  }

  /** The Brain that a hint names, or else a cursor: the id that users see, and the hint that it is known by. */
  identify(route: string, hint: string | null, cursor: string): { id: string; chat: string | null } | undefined {
    const { queue } = this.#gateway
    const [byHint] = hint === null ? [] : queue.brains({ route, chat: hint })
    const row = byHint ?? queue.brains({ route, id: readCursor(cursor).cursor?.id ?? '' })[0]
    return row && { id: shownId(row.id), chat: row.chat }
  }

  overview(): Overview {
    const brains = Map.groupBy(this.load(), ({ route, state }) => state !== 'retired' && route)
    return {
      routes: this.#gateway.settings.routes.map(({ id, modelId, reasoningEffort, contextWindow, chatBudget }) => ({
        id,
        modelId,
        reasoningEffort,
        contextWindow,
        chatBudget,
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
    const { queue, settings } = this.#gateway
    const { state, ...health } = queue.judge(brain)
    const claim = queue.liveClaimOf(brain.id)
    const isInTurn = brain.state === 'active' && state !== 'silent' && state !== 'stalled'
    return {
      id: shownId(brain.id),
      state,
      health,
      firstContact: brain.firstContact,
      lastContact: brain.lastContact,
      turnStartedAt: brain.turn.startedAt,
      turnEndsAt: isInTurn ? turnEnd(brain.turn, settings.config.timeouts) : null,
      decisions: brain.decisions,
      decidedAt: brain.record.decidedAt,
      contextUsed: brain.received,
      sessions: brain.held.bases.map(({ session }) => session),
      request: claim ? queue.requests.bySeq(claim.request).id : null,
    }
  }
}
