// Codex's queue of a thread's next prompts. All app servers of a Codex home share it, and look at it every 10 s.
import { randomUUID } from 'node:crypto'
import { z } from 'zod'
import type { AppServer } from './app-server.ts'
import { pages } from './thread.ts'

/** The model takes it for the user's words, so it never holds anything that an agent or a caller has written. */
export const POINTER =
  'Automatic notice from dsh-fusion: a DSH agent has finished. Call dsh_wait with no arguments to get its result.'

const OURS = 'dsh-fusion-'
const queuedSchema = z.object({ id: z.string(), clientUserMessageId: z.string() })

export async function addPointer(server: AppServer, threadId: string): Promise<void> {
  const input = [{ type: 'text', text: POINTER }]
  await server.call('thread/queue/add', { threadId, input, clientUserMessageId: OURS + randomUUID() })
}

/** The id of our pointer, while it is in the queue. */
export async function queuedPointer(server: AppServer, threadId: string): Promise<string | undefined> {
  for await (const entry of pages(server, 'thread/queue/list', { threadId })) {
    const { id, clientUserMessageId } = queuedSchema.parse(entry)
    if (clientUserMessageId.startsWith(OURS)) return id
  }
  return undefined
}

/** False if the thread has taken it first. */
export async function withdrawPointer(server: AppServer, threadId: string, id: string): Promise<boolean> {
  const reply = await server.call('thread/queue/delete', { threadId, queuedSubmissionId: id })
  return z.object({ deleted: z.boolean() }).parse(reply).deleted
}
