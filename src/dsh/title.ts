import { z } from 'zod'
import { attempt } from '../base/attempt.ts'
import type { Message } from './types.ts'

const WORDS = 8
/** For scripts without spaces. DSH trims a title to its own limit too. */
const CHARACTERS = 60

const quotedPrompts = z.array(z.object({ text: z.string() }))

/** The opening words of the person's first prompt, or '' if the call quotes none. A title is not worth a chat's time. */
export function titleOf(messages: readonly Message[]): string {
  const block = messages.at(-1)?.content.find((candidate) => candidate.type === 'text')
  // DSH quotes the person's prompts as a JSON list under one line of instruction.
  const prompts = block && attempt(() => quotedPrompts.parse(JSON.parse(block.text.slice(block.text.indexOf('\n')))))
  const [line = ''] =
    prompts
      ?.map(({ text }) => text.trim())
      .find(Boolean)
      ?.split('\n', 1) ?? []
  return Array.from(line.split(/\s+/, WORDS).join(' ')).slice(0, CHARACTERS).join('').trim()
}
