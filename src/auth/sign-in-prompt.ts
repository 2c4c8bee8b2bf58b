import type { IncomingMessage } from 'node:http'
import { json } from 'node:stream/consumers'
import { z } from 'zod'

/** The caller has no valid token, so little of its body is worth reading. A longer call gets the plain 401. */
const MOST_BYTES = 65_536
const TEXT = 'dsh-fusion is signed out. The user has to sign in to the connector again.'

const callSchema = z.object({
  id: z.union([z.number(), z.string()]),
  method: z.literal('tools/call'),
  params: z.object({ _meta: z.object({ 'openai/session': z.string() }) }),
})

/**
 * ChatGPT offers to sign in again, inside the chat, when a tool's result holds the challenge.
 * Gives that refusal for a tool call from one of its chats, and nothing for other clients, which need the 401.
 */
export async function signInPrompt(request: IncomingMessage, challenge: string): Promise<object | undefined> {
  if (!(Number(request.headers['content-length']) <= MOST_BYTES)) return undefined
  const { data } = callSchema.safeParse(await json(request).catch(() => undefined))
  const result = {
    resultType: 'complete',
    isError: true,
    content: [{ type: 'text', text: TEXT }],
    _meta: { 'mcp/www_authenticate': [`${challenge}, error_description="${TEXT}"`] },
  }
  return data && { jsonrpc: '2.0', id: data.id, result }
}
