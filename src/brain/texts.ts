import { cut, sizeOf } from '../gateway/pieces.ts'
import type { Snapshots } from '../journal/snapshots.ts'
import type { BlockInfo } from '../journal/stored-block.ts'

/** Text as paging needs it. Its bytes are read only for a page that is sent. */
export interface Text {
  /** As `BlockInfo.pieces`. */
  pieces: ArrayLike<number>
  body(): Buffer
  /** Whether a mask stands in it. */
  masked?: boolean
}

/** A block's text, or with `short` the shorter form that it may have. */
export function blockText(snapshots: Snapshots, { hash, label, pieces }: BlockInfo, short = false): Text {
  const masked = label.mask === 'secret'
  const form = short ? label.short : undefined
  if (form) return { pieces: form.pieces, body: () => Buffer.from(form.text), masked }
  return { pieces, body: () => snapshots.content(hash).body, masked }
}

/** Text that intake has not counted. */
export function plainText(text: string): Text {
  const body = Buffer.from(text)
  return { pieces: cut(body).flatMap((piece) => sizeOf(piece)), body: () => body }
}

/** The bytes from `from` up to `to`. A part of a piece is taken to cost as much as all of it. */
export function sliceOf(text: Text, from: number, to: number): Text {
  const body = text.body()
  const pieces: number[] = []
  for (let at = 0, start = 0; start < to; start += text.pieces[at] ?? to, at += 3) {
    const piece = body.subarray(Math.max(start, from), Math.min(start + (text.pieces[at] ?? 0), to))
    if (piece.length > 0) pieces.push(...sizeOf(piece, Math.min(piece.length, (text.pieces[at + 1] ?? 0) + 1)))
  }
  return { ...text, pieces, body: () => body.subarray(from, to) }
}

export function tokensOf({ pieces }: Pick<Text, 'pieces'>): number {
  return Array.from(pieces).reduce((sum, value, index) => (index % 3 === 1 ? sum + value : sum), 0)
}
