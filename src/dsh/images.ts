// Which of a session's images a snapshot carries. DSH prices an image at a few dozen tokens and never drops one, so
// left alone they would outgrow the window, the journal or the compaction that should cure both.
import { LIMITS } from '../config/limits.ts'
import { imageSchema } from '../contract/snapshot.ts'
import type { ContentBlock } from './types.ts'

export type ImageBlock = Extract<ContentBlock, { type: 'image' }>

/** The most images that one snapshot holds, and the most bytes in their files. */
export interface ImageRoom {
  count: number
  bytes: number
}

export const NO_IMAGES: ImageRoom = { count: 0, bytes: 0 }

/** With half, a full window and then one message of images still fit the default `chatBudget`, and so can be compacted. */
const WINDOW_SHARE = 1 / 2
/** As base64 that is a third, which a sweep of the journal always has room for. */
const JOURNAL_SHARE = 1 / 4
/** Leaving an image out rewrites history, so several go at once and the next few fit. */
const REFILL_FROM = 3 / 4

export function imageRoom(contextWindow: number, journalMegabytes: number): ImageRoom {
  return {
    count: Math.floor((contextWindow * WINDOW_SHARE) / LIMITS.imageTokens),
    bytes: Math.min(LIMITS.snapshotImageBytes, Math.floor(journalMegabytes * 1024 * 1024 * JOURNAL_SHARE)),
  }
}

export function imagesIn(blocks: readonly ContentBlock[]): ImageBlock[] {
  return blocks.flatMap((block) => {
    if (block.type === 'tool-result') return imagesIn(block.content)
    return block.type === 'image' ? [block] : []
  })
}

function faultOf({ attachment: { bytes, mediaType }, offloaded }: ImageBlock, room: ImageRoom): string | undefined {
  const most = Math.min(LIMITS.imageBytes, room.bytes)
  if (offloaded) return 'DSH dropped it to save room'
  if (room.count === 0) return 'this request has no room for images'
  if (bytes > most) return `it is over ${most} bytes`
  return imageSchema.shape.mimeType.safeParse(mediaType).success ? undefined : `its type is ${mediaType}`
}

/** The images that are not sent, each with the reason. The oldest go first, and a longer history brings none back. */
export function leftOut(images: readonly ImageBlock[], room: ImageRoom): Map<ImageBlock, string> {
  const reasons = new Map<ImageBlock, string>()
  const kept: ImageBlock[] = []
  let bytes = 0
  const exceeds = (share: number): boolean => kept.length > room.count * share || bytes > room.bytes * share
  for (const image of images) {
    const fault = faultOf(image, room)
    if (fault) {
      reasons.set(image, fault)
      continue
    }
    kept.push(image)
    bytes += image.attachment.bytes
    if (!exceeds(1)) continue
    while (kept.length > 1 && exceeds(REFILL_FROM)) {
      const oldest = kept.shift() as ImageBlock
      bytes -= oldest.attachment.bytes
      reasons.set(oldest, 'newer images have taken its room. If you need it, read its file again or ask the user')
    }
  }
  return reasons
}
