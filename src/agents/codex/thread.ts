import { setTimeout as sleep } from 'node:timers/promises'
import { z } from 'zod'
import type { AppServer } from './app-server.ts'

// The fields of Codex's app-server protocol that are read here. `codex app-server generate-ts` prints all of it.

const infoSchema = z.object({
  id: z.string(),
  /** `notLoaded`, `idle`, `systemError` or `active`. */
  status: z.object({ type: z.string() }),
  ephemeral: z.boolean(),
  historyMode: z.string().optional(),
  /** The name of the client that began it. */
  originator: z.string().nullish(),
  parentThreadId: z.string().nullish(),
  /** False for a Codex subagent that only its parent may address. */
  canAcceptDirectInput: z.boolean().nullish(),
  /** In seconds. */
  updatedAt: z.number(),
  /** When its latest turn began, in seconds. */
  recencyAt: z.number().nullish(),
})
export type ThreadInfo = z.infer<typeof infoSchema>

/** Each kind of item has fields of its own. A tool call has `error` only if it got no reply at all. */
const itemSchema = z.looseObject({ type: z.string(), id: z.string() })
export type Item = z.infer<typeof itemSchema>
const entrySchema = z.object({ item: itemSchema, completedAtMs: z.number().nullish() })

const turnSchema = z.object({
  /** A UUIDv7, so a later turn's sorts higher. */
  id: z.string(),
  /** A turn that another process is running reads `interrupted` too, but has no `completedAt`. */
  status: z.string(),
  /** Both in seconds. */
  startedAt: z.number().nullable(),
  completedAt: z.number().nullable(),
  items: z.array(itemSchema).default([]),
})
const startedSchema = z.object({ turn: turnSchema.pick({ id: true }) })
const readSchema = z.object({ thread: infoSchema })
const pageSchema = z.object({ data: z.array(z.unknown()), nextCursor: z.string().nullish() })

export interface Thread extends ThreadInfo {
  /** The latest few, newest first, without their items. */
  turns: z.infer<typeof turnSchema>[]
}

export const COMPLETION_TOOL = 'dsh_completion'
/** The longest that a turn which Codex has accepted takes to show in the thread's status and lists. */
export const SETTLE_MS = 5000
const GLANCE_MS = 20

/** Reading a thread never loads it. */
export async function readThreadInfo(server: AppServer, threadId: string): Promise<ThreadInfo> {
  return readSchema.parse(await server.call('thread/read', { threadId })).thread
}

export async function readThread(server: AppServer, threadId: string): Promise<Thread> {
  const info = await readThreadInfo(server, threadId)
  const query = { threadId, limit: 5, itemsView: 'notLoaded' }
  const { data } = pageSchema.parse(await server.call('thread/turns/list', query))
  return { ...info, turns: data.map((turn) => turnSchema.parse(turn)) }
}

/** Whether the user has taken back the turn `turnId`, as by editing an earlier prompt. It then leaves no trace. */
export function isReverted({ turns }: Thread, turnId: string | null): boolean {
  return turnId !== null && turnId > (turns[0]?.id ?? '') && !turns.some(({ id }) => id === turnId)
}

function isChanging({ status, turns: [last] }: Thread): boolean {
  if (status.type === 'notLoaded' || !last) return false
  if (status.type === 'active') return last.status !== 'inProgress'
  // A turn that Codex's own crash cut short stays like this.
  return !last.completedAt && (last.startedAt === null || Date.now() - last.startedAt * 1000 < SETTLE_MS)
}

/**
 * For a moment at a turn's start or end, the thread's status and its last turn disagree, and a starting turn reads
 * `interrupted` as if after Esc. This waits that moment out, and until the turn `started` is listed.
 */
export async function readSteadyThread(server: AppServer, threadId: string, started?: string): Promise<Thread> {
  const deadline = performance.now() + SETTLE_MS
  for (;;) {
    const thread = await readThread(server, threadId)
    const listed = !started || thread.turns.some(({ id }) => id === started)
    if ((listed && !isChanging(thread)) || performance.now() > deadline) return thread
    await sleep(GLANCE_MS)
  }
}

/** Starts a turn, or joins the one that runs. Returns that turn's id, which is no proof that the output arrives. */
export async function sendOutput(server: AppServer, threadId: string, output: string): Promise<string> {
  const toolOutput = { name: COMPLETION_TOOL, namespace: null, output }
  return startedSchema.parse(await server.call('turn/start', { threadId, input: [], toolOutput })).turn.id
}

export async function* pages(server: AppServer, method: string, query: object): AsyncGenerator<unknown> {
  let cursor: string | null = null
  do {
    const page = pageSchema.parse(await server.call(method, { ...query, cursor }))
    yield* page.data
    cursor = page.nextCursor ?? null
  } while (cursor)
}

const newestFirst: typeof pages = (server, method, query) => pages(server, method, { ...query, sortDirection: 'desc' })

/** Looks among the items that the thread recorded after `time`. */
export async function findItem(
  server: AppServer,
  { id: threadId, historyMode }: ThreadInfo,
  time: number,
  matches: (item: Item) => boolean,
): Promise<Item | undefined> {
  if (historyMode === 'legacy') {
    // Threads begun by an older Codex list their items only turn by turn.
    for await (const row of newestFirst(server, 'thread/turns/list', { threadId, limit: 1, itemsView: 'full' })) {
      const turn = turnSchema.parse(row)
      const item = turn.items.find(matches)
      if (item) return item
      if (turn.completedAt && turn.completedAt * 1000 < time) break
    }
    return undefined
  }
  for await (const row of newestFirst(server, 'thread/items/list', { threadId, limit: 50 })) {
    const entry = entrySchema.parse(row)
    if (matches(entry.item)) return entry.item
    if (entry.completedAtMs && entry.completedAtMs < time) break
  }
  return undefined
}
