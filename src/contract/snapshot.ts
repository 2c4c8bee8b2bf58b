import { z } from 'zod'
import { digest } from '../base/codes.ts'
import { LIMITS } from '../config/limits.ts'
import { withinNesting } from './nesting.ts'

export const hashSchema = z.string().regex(/^[\w-]{22}$/)

export const toolSchema = z.object({
  name: z.string().min(1).max(256),
  description: z.string(),
  parameters: z.unknown().refine(withinNesting, `a tool's schema may nest ${LIMITS.nesting} levels`),
})
export type Tool = z.infer<typeof toolSchema>

export const imageSchema = z.object({
  mimeType: z.enum(['image/png', 'image/jpeg', 'image/gif', 'image/webp']),
  data: z.base64().max(Math.ceil(LIMITS.imageBytes / 3) * 4),
})
export type Image = z.infer<typeof imageSchema>

/**
 * One numbered item of history.
 *
 * | role | text | other fields |
 * |---|---|---|
 * | user | the person's own words | |
 * | context | what DSH or a plugin injected | `name`: who injected it |
 * | assistant | the model's prose | |
 * | action | one tool call's arguments, as JSON | `name`: the tool |
 * | result | that tool's output | `name`, `failed`, and `back`: how many entries earlier its action stands |
 */
export const entrySchema = z.object({
  type: z.literal('entry'),
  role: z.enum(['user', 'context', 'assistant', 'action', 'result']),
  text: z.string(),
  name: z.string().max(256).optional(),
  back: z.int().positive().optional(),
  failed: z.literal(true).optional(),
  images: z.array(imageSchema).optional(),
})
export type Entry = z.infer<typeof entrySchema>

/** A snapshot is a system block, a catalog block and a list of entry blocks, each named by its hash. */
export const blockSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('system'), text: z.string() }),
  z.object({ type: z.literal('catalog'), tools: z.array(toolSchema) }),
  entrySchema,
])
export type Block = z.infer<typeof blockSchema>

/** Hashes fields by position, so that the order of an object's keys does not matter. */
export function hashBlock(block: Block): string {
  if (block.type === 'system') return digest(JSON.stringify(['system', block.text]))
  if (block.type === 'catalog') {
    return digest(JSON.stringify(['catalog', block.tools.map((t) => [t.name, t.description, t.parameters])]))
  }
  const images = (block.images ?? []).map((image) => [image.mimeType, image.data])
  return digest(JSON.stringify([block.role, block.text, block.name, block.back, block.failed, images]))
}

/** History is a hash chain, so one link names a whole history and a step adds only its new links. */
export function hashLink(parent: string | null, block: string): string {
  return digest(`${parent ?? ''}:${block}`)
}
