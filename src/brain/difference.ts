import { diffArrays } from 'diff/lib/diff/array.js'
import { oneLine } from '../gateway/gist.ts'
import type { Part } from './pages.ts'
import { sliceOf, type Text } from './texts.ts'

/** Past these the whole text is easier to read, and quicker to make. */
const MOST = { bytes: 500_000, changedLines: 400, changes: 20, share: 0.5 }

/** A model cannot count lines, so each is also named by how it begins. */
function lineAt(lines: string[], index: number): string {
  return `line ${index + 1} (${JSON.stringify(oneLine(lines[index] ?? '', 40))})`
}

/** Where `removed` lines go, from the one at `at`. A blank line is no landmark, so the nearest words are named too. */
function placeOf(lines: string[], at: number, removed: number, adds: boolean): string {
  if (removed === 0) {
    const near = lines.findLastIndex((line, index) => index < at && line.trim())
    return `insert after line ${at}${near < 0 ? '' : `, below ${lineAt(lines, near)}`}`
  }
  const last = lines.findLastIndex((line, index) => index < at + removed && line.trim())
  const range = `${lineAt(lines, at)}${removed > 1 ? ` to line ${at + removed}` : ''}`
  return `${adds ? 'replace' : 'remove'} ${range}${last > at ? `, through ${lineAt(lines, last)}` : ''}`
}

/** The changes that turn a text which the Brain holds into `text`. Undefined unless they are few and much shorter. */
export function differenceOf(held: Text, text: Text): { parts: Part[]; bytes: number } | undefined {
  const [before, after] = [held.body(), text.body()]
  if (before.length + after.length > MOST.bytes) return undefined
  const lines = before.toString().split('\n')
  const changes = diffArrays(lines, after.toString().split('\n'), { maxEditLength: MOST.changedLines })
  if (!changes) return undefined

  const parts: Part[] = []
  let [at, offset, bytes] = [0, 0, 0]
  for (const [index, { added, removed, value }] of changes.entries()) {
    const size = Buffer.byteLength(value.join('\n'))
    const gone = removed ? value.length : changes[index - 1]?.removed ? (changes[index - 1]?.count ?? 0) : 0
    if (removed) at += gone
    if (added || (removed && !changes[index + 1]?.added)) {
      const line = `change: ${placeOf(lines, at - gone, gone, added)}`
      parts.push({ line, name: 'change', ...(added && { text: sliceOf(text, offset, offset + size) }) })
      bytes += line.length + (added ? size : 0)
    }
    if (!added && !removed) at += value.length
    if (!removed) offset += size + 1
  }
  return parts.length <= MOST.changes && bytes < after.length * MOST.share ? { parts, bytes } : undefined
}
