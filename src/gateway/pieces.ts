// Text is measured in small pieces, and a page may break after any of them.

/** Small pieces let pages fill up, and keep the tokenizer linear on one endless word. */
const PIECE_BYTES = 512

/** Cuts after the last line end that fits, or else between two characters. */
export function cut(body: Buffer): Buffer[] {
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

/** A piece as `BlockInfo.pieces` has it. No token is shorter than a byte, which bounds a piece that was not counted. */
export function sizeOf(piece: Buffer, tokens: number = piece.length): number[] {
  return [piece.length, tokens, piece.at(-1) === 0x0a ? 1 : 0]
}
