import { LIMITS } from '../config/limits.ts'
import type { Block } from '../contract/snapshot.ts'
import type { Label, StoredBlock } from '../journal/stored-block.ts'
import { renderCatalog } from './catalog.ts'
import { type Masking, mask, maskInStretches, type Stretch } from './masking/masker.ts'
import { maskLabel } from './masks.ts'

export type CountTokens = (texts: string[]) => Promise<number[]>

/** Small pieces let pages fill up, and keep the tokenizer linear on one endless word. */
const PIECE_BYTES = 512
/** Pieces counted at a time, so that a large snapshot takes turns with the others. */
const BATCH = 128

/** Cuts after the last line end that fits, or else between two characters. */
function cut(body: Buffer): Buffer[] {
  const pieces: Buffer[] = []
  for (let start = 0; start < body.length; ) {
    let end = Math.min(start + PIECE_BYTES, body.length)
    const lineEnd = end < body.length ? body.subarray(start, end).lastIndexOf(0x0a) : -1
    if (lineEnd >= 0) end = start + lineEnd + 1
    else while (((body[end] ?? 0) & 0xc0) === 0x80) end--
    pieces.push(body.subarray(start, end))
    start = end
  }
  return pieces
}

/** An entry's text is masked only as `stretches` is read. */
function render(
  block: Block,
  masking: Masking,
): { stretches: Iterable<Stretch>; label: Label; attachment: string | null } {
  if (block.type === 'system') return { stretches: maskInStretches(block.text, masking), label: {}, attachment: null }
  if (block.type === 'catalog') {
    const attachment = JSON.stringify(block.tools, (_key, value) =>
      typeof value === 'string' ? mask(value, masking) : value,
    )
    const masked = attachment !== JSON.stringify(block.tools)
    return { stretches: [{ text: renderCatalog(JSON.parse(attachment)), masked }], label: {}, attachment }
  }
  const { type: _, text, images = [], ...label } = block
  const stretches = maskInStretches(text, masking)
  if (images.length === 0) return { stretches, label, attachment: null }
  const imageSizes = images.map(({ data }) => data.length)
  return { stretches, label: { ...label, images: images.length, imageSizes }, attachment: JSON.stringify(images) }
}

/** A block whose `pieces` and `tokens` still grow, as its pieces are counted. */
type Draft = Omit<StoredBlock, 'body' | 'bytes' | 'pieces'> & { body: Buffer[]; pieces: number[] }

function finish({ body: parts, pieces, ...block }: Draft): StoredBlock {
  const body = Buffer.concat(parts)
  return { ...block, body, bytes: body.length, pieces: Uint16Array.from(pieces) }
}

/**
 * Masks, renders and measures blocks, once each, so that no later step has to.
 * Gives undefined as soon as they hold more than `maxTokens`.
 */
export async function prepareBlocks(
  blocks: Map<string, Block>,
  { masking, count, maxTokens }: { masking: Masking; count: CountTokens; maxTokens: number },
): Promise<StoredBlock[] | undefined> {
  const drafts: Draft[] = []
  let batch: { draft: Draft; piece: Buffer }[] = []
  let total = 0
  const measure = async (): Promise<void> => {
    const counts = await count(batch.map(({ piece }) => piece.toString()))
    for (const [position, { draft, piece }] of batch.entries()) {
      // Two pieces can take a token more together than apart.
      const tokens = (counts[position] as number) + 1
      draft.pieces.push(piece.length, tokens, piece.at(-1) === 0x0a ? 1 : 0)
      draft.tokens += tokens
      total += tokens
    }
    batch = []
  }
  for (const [hash, source] of blocks) {
    const { stretches, label, attachment } = render(source, masking)
    const tokens = (label.images ?? 0) * LIMITS.imageTokens
    const draft: Draft = { hash, label, attachment, tokens, body: [], pieces: [] }
    drafts.push(draft)
    let masked = false
    for (const stretch of stretches) {
      // Other calls get a turn between stretches, even where masking leaves too little to fill a batch.
      if (draft.body.length > 0) await measure()
      masked ||= stretch.masked
      for (const piece of cut(Buffer.from(stretch.text))) {
        draft.body.push(piece)
        if (batch.push({ draft, piece }) === BATCH) await measure()
        if (total > maxTokens) return undefined
      }
    }
    Object.assign(label, maskLabel(source, masked))
  }
  if (batch.length > 0) await measure()
  return drafts.map(finish)
}
