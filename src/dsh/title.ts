import { z } from 'zod'
import { attempt } from '../base/attempt.ts'
import { type About, aboutSchema } from '../contract/request.ts'
import { openingOf } from '../contract/title.ts'
import type { Message, PluginContext } from './types.ts'

const quotedPrompts = z.array(z.object({ text: z.string() }))

/** The opening words of the person's first prompt, or '' if the call quotes none. A title is not worth a chat's time. */
export function titleOf(messages: readonly Message[]): string {
  const block = messages.at(-1)?.content.find((candidate) => candidate.type === 'text')
  // DSH quotes the person's prompts as a JSON list under one line of instruction.
  const prompts = block && attempt(() => quotedPrompts.parse(JSON.parse(block.text.slice(block.text.indexOf('\n')))))
  return openingOf(prompts?.find(({ text }) => text.trim())?.text ?? '')
}

/**
 * A session's folder, and the title that the user or another model gave it. Any other title was cut from the prompt,
 * perhaps in the middle of a secret, which no mask would then match. The daemon cuts its own from masked text.
 */
export function aboutSession(ctx: PluginContext, sessionId: string): About | undefined {
  const session = ctx.get?.('sessions')?.get?.(sessionId)
  if (!session) return undefined
  const title = attempt(() => {
    const found = ctx.get?.('sessionTitle')?.get(session)
    const { kind, model } = found?.source ?? {}
    return kind === 'user' || (model && model.provider !== 'fusion') ? found?.title : undefined
  })
  return aboutSchema.safeParse({ project: session.header?.cwd, title }).data
}
