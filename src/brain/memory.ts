import { z } from 'zod'
import type { Conversation } from '../queue/conversations.ts'

/** The history of one DSH session that a conversation is known to hold. */
const baseSchema = z.object({
  session: z.string(),
  /** The `seq` of the request that it came from. */
  request: z.number(),
  system: z.string(),
  catalog: z.string(),
  head: z.string().nullable(),
  /** The number that the Brain knows each entry by. */
  numbers: z.array(z.tuple([z.number(), z.number()])),
  /** The first number that was never used. */
  next: z.number(),
  /** `spent` when its oldest part was sent. */
  since: z.number(),
  /** The hashes of the entries that the Brain's own last decision becomes: its text or '', then its actions. */
  own: z.array(z.string()),
})
export type Base = z.infer<typeof baseSchema>

/** What a plan is made from, beside the request. The same inputs give the same pages, after a restart too. */
const planInputsSchema = z.object({
  /** What the Brain knows the session as. */
  name: z.string(),
  from: baseSchema.nullable(),
  /** Which of the system prompt and the catalog are sent, by hash. */
  send: z.array(z.string()),
  pageBytes: z.number(),
})
export type PlanInputs = z.infer<typeof planInputsSchema>

/** The pages of one claim, and how far they have got. */
const deliverySchema = planInputsSchema.extend({
  nonce: z.string(),
  session: z.string(),
  oneOff: z.boolean(),
  /** Page n carries the cursor at position `first + n`. */
  first: z.number(),
  pages: z.number(),
  sent: z.number(),
  acknowledged: z.number(),
  /** Makes the mark that content cannot guess. */
  seed: z.string(),
  /** Tells whether a plan made again has the same pages. */
  fingerprint: z.string(),
  /** `spent` when it began. */
  since: z.number(),
  /** The session's base once every page has arrived. */
  result: baseSchema.nullable(),
})
export type Delivery = z.infer<typeof deliverySchema>

const memorySchema = z.object({
  /** The position of the newest cursor. */
  position: z.number(),
  /** Every token sent and submitted so far. */
  spent: z.number(),
  /** The system prompts and catalogs that it holds, by hash, with `spent` when each was sent. */
  shared: z.array(z.tuple([z.string(), z.number()])),
  /** Newest first. */
  bases: z.array(baseSchema),
  delivery: deliverySchema.nullable(),
  /** A nonce that was sent before, under other entry numbers. A submit does not show which of the two was read. */
  doubted: z.string().optional(),
  /** What is left of a delivery that was forgotten, so that the loss of its claim can still be named. */
  forgotten: deliverySchema.pick({ nonce: true, name: true }).optional(),
  /** The sessions in which DSH is acting on its decision, and so has more to ask. That outlasts their bases. */
  acting: z.array(z.object({ session: z.string(), request: z.number(), at: z.number() })),
  turnStartedAt: z.number(),
  idleSince: z.number(),
  /** A pause was taken for the end of its turn, and it has decided nothing since. */
  paused: z.boolean().default(false),
  /** How many more decisions the chat may make for its present session while others wait, and what the switch took. */
  run: z.object({ session: z.string(), left: z.number(), pages: z.number() }).nullable(),
  decisions: z.number(),
})
export type Memory = z.infer<typeof memorySchema>

export type Brain = Omit<Conversation, 'memory'> & { memory: Memory }

/** A memory only saves sending things again, so one that cannot be read is taken to hold nothing. */
export function toBrain(conversation: Conversation): Brain {
  try {
    return { ...conversation, memory: memorySchema.parse(JSON.parse(conversation.memory)) }
  } catch {
    return { ...conversation, memory: newMemory(conversation.lastContact) }
  }
}

export function toConversation(brain: Brain): Conversation {
  return { ...brain, memory: JSON.stringify(brain.memory) }
}

export const MAX_HELD = 32

export function newMemory(now: number): Memory {
  return {
    position: 0,
    spent: 0,
    shared: [],
    bases: [],
    delivery: null,
    acting: [],
    turnStartedAt: now,
    idleSince: now,
    paused: false,
    run: null,
    decisions: 0,
  }
}

/** From here on everything is sent in full. */
export function forget(memory: Memory): void {
  const { delivery } = memory
  const hasGaps = delivery?.result?.numbers.some(([from]) => from !== 1)
  if (delivery && hasGaps && delivery.sent === delivery.pages) memory.doubted = delivery.nonce
  if (delivery) memory.forgotten = { nonce: delivery.nonce, name: delivery.name }
  Object.assign(memory, { shared: [], bases: [], delivery: null })
}

export function baseOf(memory: Memory, session: string): Base | undefined {
  return memory.bases.find((base) => base.session === session)
}

/** Waiting with a cursor says that everything up to it has arrived. */
export function acknowledgeByCursor({ delivery }: Memory, position: number): void {
  if (delivery) delivery.acknowledged = Math.max(delivery.acknowledged, position - delivery.first + 1)
}

/** The nonce stands on the last page only, so a submit is the receipt for that page. */
export function acknowledgeByNonce({ delivery, doubted }: Memory, nonce: string): void {
  if (delivery?.nonce !== nonce || doubted === nonce) return
  if (delivery.sent === delivery.pages) delivery.acknowledged = delivery.pages
}

/**
 * Closes the delivery of a claim that has ended. What arrived whole becomes the base.
 * Part of a delta leaves the chat's copy in doubt, so that session's base goes.
 */
export function settle(memory: Memory): void {
  const { delivery } = memory
  delete memory.forgotten
  if (!delivery) return
  const whole = delivery.acknowledged === delivery.pages
  if (whole) {
    const sent = delivery.send.map((hash): [string, number] => [hash, delivery.since])
    memory.shared = [...sent, ...memory.shared.filter(([hash]) => !delivery.send.includes(hash))].slice(0, MAX_HELD)
  }
  if (!delivery.oneOff) {
    const others = memory.bases.filter(({ session }) => session !== delivery.session)
    memory.bases = whole && delivery.result ? [delivery.result, ...others].slice(0, MAX_HELD) : others
  }
  memory.delivery = null
}

/** The tokens since the oldest thing that its newest base relies on. */
export function contextUsed({ spent, bases, delivery }: Memory): number {
  return spent - (delivery?.result?.since ?? bases[0]?.since ?? spent)
}
