import { codeOf } from '../base/codes.ts'
import { LIMITS } from '../config/limits.ts'
import type { Image } from '../contract/snapshot.ts'
import type { Snapshots } from '../journal/snapshots.ts'
import type { Part } from './parts.ts'

/** Kept free on each page for the header, a note, and the lines that open and close it. */
const RESERVED = { bytes: 520, tokens: 260 }
const MARK_BYTES = '@@XXXXX '.length
/** To end on a line end, a page gives up at most this share of its room. */
const SLACK = 1 / 8

/** A place between two pieces. At `piece` 0 the part's line is still to come. */
interface Place {
  part: number
  piece: number
  offset: number
}

export interface Page {
  start: Place
  end: Place
  tokens: number
}

/** Splits parts into pages that fit both limits and the one on images. It reads only the sizes that were measured when a block was stored. */
export function layOut(parts: Part[], pageBytes: number, pageTokens: number): Page[] {
  const room = { bytes: pageBytes - RESERVED.bytes, tokens: pageTokens - RESERVED.tokens }
  const pages: Page[] = []
  let start: Place = { part: 0, piece: 0, offset: 0 }
  while (start.part < parts.length) {
    let [at, bytes, tokens, imageBytes] = [start, 0, 0, 0]
    let lineEnd = { at, bytes, tokens }
    for (let part = parts[at.part]; part; part = parts[at.part]) {
      if (part.image) {
        if (imageBytes > 0 && imageBytes + part.image.bytes > LIMITS.pageImageBytes) break
        imageBytes += part.image.bytes
      }
      const pieces = part.text?.pieces ?? []
      const [pieceBytes = 0, pieceTokens = 0, endsLine = 1] = pieces.slice(at.piece * 3, at.piece * 3 + 3)
      // Our lines are ASCII, and no token is shorter than a byte.
      const line = at.piece === 0 ? MARK_BYTES + part.line.length + 2 : 0
      const cost = { bytes: line + pieceBytes, tokens: line + pieceTokens + (part.image ? LIMITS.imageTokens : 0) }
      if (bytes + cost.bytes > room.bytes || tokens + cost.tokens > room.tokens) {
        const near = bytes - lineEnd.bytes <= room.bytes * SLACK && tokens - lineEnd.tokens <= room.tokens * SLACK
        if (near && lineEnd.at !== start) ({ at, tokens } = lineEnd)
        break
      }
      bytes += cost.bytes
      tokens += cost.tokens
      const last = (at.piece + 1) * 3 >= pieces.length
      at = last
        ? { part: at.part + 1, piece: 0, offset: 0 }
        : { part: at.part, piece: at.piece + 1, offset: at.offset + pieceBytes }
      if (last || endsLine) lineEnd = { at, bytes, tokens }
    }
    pages.push({ start, end: at, tokens })
    start = at
  }
  return pages
}

export interface RenderedPage {
  mark: string
  text: string
  images: Image[]
}

/** A mark that the page's own text does not hold, so that none of it can pass for a line of ours. */
function markFor(seed: string, texts: string[]): string {
  for (let attempt = 0; ; attempt++) {
    const mark = `@@${codeOf(`${seed} ${attempt}`, 5)}`
    if (!texts.some((text) => text.includes(mark))) return mark
  }
}

/** `closing` ends the last page. */
export function renderPage(
  snapshots: Snapshots,
  { parts, page: { start, end }, seed, closing }: { parts: Part[]; page: Page; seed: string; closing: string },
): RenderedPage {
  const images: RenderedPage['images'] = []
  const sections = parts.slice(start.part, end.piece > 0 ? end.part + 1 : end.part).map((part, index) => {
    if (part.image) images.push(snapshots.images(part.image.block)[part.image.index] as Image)
    if (!part.text) return { line: part.line, text: '' }
    const { body } = snapshots.content(part.text.hash)
    const from = index === 0 ? start.offset : 0
    const cut = start.part + index === end.part
    const text = body.toString('utf8', from, cut ? end.offset : body.length)
    return {
      line: from === 0 ? part.line : `${part.name} continued${body[from - 1] === 0x0a ? '' : ' in mid-line'}`,
      text: cut && text.endsWith('\n') ? text : `${text}\n`,
    }
  })
  const mark = markFor(
    seed,
    sections.map(({ text }) => text),
  )
  const last = end.part === parts.length ? closing : 'more on the next page'
  return {
    mark,
    images,
    text: `${sections.map(({ line, text }) => `${mark} ${line}\n${text}`).join('')}${mark} ${last}`,
  }
}
