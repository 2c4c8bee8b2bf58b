// A DSH plugin that logs what is new in each model call, so that cost can be measured apart from our own code.
import { appendFileSync, existsSync, readFileSync } from 'node:fs'
import type { ContentBlock, Message, ModelCall } from '../../../src/dsh/types.ts'
import type { PatchRow } from './launch.ts'

export interface RecordedCall {
  sessionId?: string
  purpose?: string
  /** The system prompt and the catalog where they changed, then the text of each new message but the model's own. */
  fresh: string[]
}

function textsOf(blocks: readonly ContentBlock[]): string[] {
  return blocks.flatMap((block) => ('content' in block ? textsOf(block.content) : 'text' in block ? block.text : []))
}

interface Context {
  on(event: 'llm/stream', listener: (call: ModelCall, next: () => unknown) => unknown): void
}

export function apply(ctx: Context, { file }: { file: string }): void {
  const seen = new Set<Message | string>()
  const isFresh = (item: Message | string): boolean => !seen.has(item) && Boolean(seen.add(item))
  ctx.on('llm/stream', ({ sessionId, purpose, system = '', tools, messages }, next) => {
    if (purpose === 'session-title') return next()
    const news = messages.filter((message) => message.role !== 'assistant' && isFresh(message))
    const fresh = [
      ...[system, JSON.stringify(tools)].filter(isFresh),
      ...news.flatMap(({ content }) => textsOf(content)),
    ]
    appendFileSync(file, `${JSON.stringify({ sessionId, purpose, fresh })}\n`)
    return next()
  })
}

export function recorderRow(file: string): PatchRow {
  return { insert: [{ id: 'recorder', name: import.meta.url, config: { file } }] }
}

export function readRecording(file: string): RecordedCall[] {
  const lines = existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n') : []
  return lines.map((line) => JSON.parse(line))
}
