import { crc32, deflateSync } from 'node:zlib'

export const COLOURS = {
  red: [230, 0, 0],
  green: [0, 170, 0],
  blue: [0, 60, 255],
  yellow: [255, 230, 0],
  black: [0, 0, 0],
} as const
export type Colour = keyof typeof COLOURS

const SQUARE = 64
const GAP = 16

function chunk(type: string, data: Buffer): Buffer {
  const body = Buffer.concat([Buffer.from(type), data])
  const framed = Buffer.concat([Buffer.alloc(4), body, Buffer.alloc(4)])
  framed.writeUInt32BE(data.length)
  framed.writeUInt32BE(crc32(body), framed.length - 4)
  return framed
}

/** A PNG of one row of squares on white. */
export function drawSquares(colours: Colour[]): Buffer {
  const [width, height] = [colours.length * (SQUARE + GAP) + GAP, SQUARE + 2 * GAP]
  // Each row starts with its filter type, 0.
  const blank = Buffer.alloc(1 + width * 3, 255).fill(0, 0, 1)
  const row = Buffer.from(blank)
  colours.forEach((colour, index) => {
    const start = 1 + (GAP + index * (SQUARE + GAP)) * 3
    row.fill(Buffer.from(COLOURS[colour]), start, start + SQUARE * 3)
  })
  const rows = Array.from({ length: height }, (_, y) => (y < GAP || y >= GAP + SQUARE ? blank : row))
  const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, 8, 2, 0, 0, 0])
  header.writeUInt32BE(width)
  header.writeUInt32BE(height, 4)
  return Buffer.concat([
    Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'),
    chunk('IHDR', header),
    chunk('IDAT', deflateSync(Buffer.concat(rows))),
    chunk('IEND', Buffer.alloc(0)),
  ])
}
