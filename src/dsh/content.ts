import { pack } from '../base/pack.ts'
import { LIMITS } from '../config/limits.ts'
import type { Entry } from '../contract/snapshot.ts'
import type { ImageBlock } from './images.ts'
import type { ContentBlock } from './types.ts'

/** Gives the image's file, or why it is left out. */
export type LoadImage = (image: ImageBlock) => Promise<Uint8Array | string>
type Content = Pick<Entry, 'text' | 'images'>

/** Another model's reasoning is private to it, tool changes show in the catalog, and the rest become own entries. */
const NOT_CONTENT = new Set(['reasoning', 'tool-addition', 'tool-removal', 'tool-call', 'tool-result'])

async function imageContent(block: ImageBlock, loadImage: LoadImage): Promise<Content> {
  const { name, attachmentId, mediaType } = block.attachment
  const loaded = await loadImage(block)
  // A note in its place, since a failure here would fail every later step of the session too.
  if (typeof loaded === 'string') return { text: `[The image ${name ?? attachmentId} is left out: ${loaded}.]` }
  return { text: '', images: [{ mimeType: mediaType, data: Buffer.from(loaded).toString('base64') }] }
}

function blockContent(block: ContentBlock, loadImage: LoadImage): Content | Promise<Content> {
  if (NOT_CONTENT.has(block.type)) return { text: '' }
  if (block.type === 'image') return imageContent(block, loadImage)
  return { text: 'text' in block ? block.text : `[Content of the type ${block.type} is left out.]` }
}

/**
 * The text and images of a list of blocks. An entry is hashed, sent and stored in one piece, so images that together
 * outweigh the largest single one go on in further entries, which have no text.
 */
export async function contentsOf(blocks: readonly ContentBlock[], loadImage: LoadImage): Promise<Content[]> {
  const parts: Content[] = []
  for (const block of blocks) parts.push(await blockContent(block, loadImage))
  const text = parts.flatMap((part) => part.text || []).join('\n')
  const all = parts.flatMap((part) => part.images ?? [])
  const groups = pack(all, LIMITS.imageBytes, ({ data }) => Buffer.byteLength(data, 'base64'))
  return groups.length > 0 ? groups.map((images, index) => ({ text: index === 0 ? text : '', images })) : [{ text }]
}
