import { setImmediate as letOthersIn } from 'node:timers/promises'
import { LIMITS } from '../config/limits.ts'
import type { Label, StoredBlock } from '../journal/stored-block.ts'
import { renderShortCatalog } from './catalog.ts'
import { type CountTokens, MOST_AHEAD } from './counts-ahead.ts'
import { exitOf, gistOf } from './gist.ts'
import { type MaskedBlock, takeTurns } from './masked-block.ts'
import { maskLabel } from './masks.ts'
import { cut, sizeOf } from './pieces.ts'

/** Pieces counted at a time, so that a large snapshot takes turns with the others. */
const BATCH = 128

/** What a block is besides its text. */
function describe({ source, tools }: MaskedBlock): { label: Label; attachment: string | null } {
  if (source.type !== 'entry') return { label: {}, attachment: tools ? JSON.stringify(tools) : null }
  const { type: _, text, images = [], ...label } = source
  const exit = label.role === 'result' && !label.failed ? exitOf(label.name ?? '', text) : undefined
  if (exit !== undefined) Object.assign(label, { exit })
  if (images.length === 0) return { label, attachment: null }
  const imageSizes = images.map(({ data }) => data.length)
  return { label: { ...label, images: images.length, imageSizes }, attachment: JSON.stringify(images) }
}

/** What stands for a block where it is folded. It is made of masked text. */
function shortText({ label, body }: Draft, { tools }: MaskedBlock): string | undefined {
  if (tools) return renderShortCatalog(tools)
  return label.role === 'action' ? gistOf(Buffer.concat(body).toString()) : undefined
}

/** The texts that will be counted for an entry or a system prompt, if it has nothing to mask. */
export function plainTextsOf({ source }: MaskedBlock): string[] {
  if (source.type === 'catalog') return []
  const isShortAction = source.type === 'entry' && source.role === 'action' && source.text.length <= MOST_AHEAD
  return [source.text, (isShortAction && gistOf(source.text)) || '']
}

/** A block whose `pieces` and `tokens` still grow, as its pieces are counted. */
type Draft = Omit<StoredBlock, 'body' | 'bytes' | 'pieces'> & { body: Buffer[]; pieces: number[] }

function finish({ body: parts, pieces, ...block }: Draft): StoredBlock {
  const body = Buffer.concat(parts)
  return { ...block, body, bytes: body.length, pieces: Uint16Array.from(pieces) }
}

/**
 * Measures masked blocks, once each, so that no later step has to.
 * Gives undefined as soon as they hold more than `maxTokens`.
 */
export async function prepareBlocks(
  blocks: MaskedBlock[],
  { count, maxTokens }: { count: CountTokens; maxTokens: number },
): Promise<StoredBlock[] | undefined> {
  const drafts: Draft[] = []
  let batch: { draft: { pieces: number[]; tokens?: number }; piece: Buffer }[] = []
  let [total, sinceTurn] = [0, 0]
  const measure = async (): Promise<void> => {
    const counts = await count(batch.map(({ piece }) => piece.toString()))
    for (const [position, { draft, piece }] of batch.entries()) {
      // Two pieces can take a token more together than apart.
      const tokens = (counts[position] as number) + 1
      draft.pieces.push(...sizeOf(piece, tokens))
      // A short form is no part of the snapshot's size.
      if (draft.tokens === undefined) continue
      draft.tokens += tokens
      total += tokens
    }
    batch = []
  }
  for (const block of blocks) {
    const { label, attachment } = describe(block)
    const tokens = (label.images ?? 0) * LIMITS.imageTokens
    const draft: Draft = { hash: '', label, attachment, tokens, body: [], pieces: [] }
    drafts.push(draft)
    for (const stretch of block.stretches()) {
      // Other calls get a turn between stretches, even where masking leaves little of them.
      if (draft.body.length > 0) await letOthersIn()
      else sinceTurn = await takeTurns(sinceTurn + stretch.length)
      for (const piece of cut(Buffer.from(stretch))) {
        draft.body.push(piece)
        if (batch.push({ draft, piece }) >= BATCH) await measure()
        if (total > maxTokens) return undefined
      }
    }
    draft.hash = block.key
    Object.assign(label, maskLabel(block.source, block.hasMasks))
    const text = shortText(draft, block)
    if (!text) continue
    label.short = { text, pieces: [] }
    for (const piece of cut(Buffer.from(text))) batch.push({ draft: label.short, piece })
  }
  if (batch.length > 0) await measure()
  return drafts.map(finish)
}
