export interface PatchLine {
  kind: 'hunk' | 'added' | 'removed' | 'same' | 'no_newline'
  text: string
  /** In the file before and after. */
  before?: number
  after?: number
}

const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)/

/** The lines of git's patch without its headers. It trusts no hunk's length, since a patch may be cut short or masked. */
export function linesOf(patch: string): PatchLine[] {
  const lines: PatchLine[] = []
  let at: { before: number; after: number } | undefined
  for (const line of patch.split('\n')) {
    const [hunk, text] = [HUNK.exec(line), line.slice(1)]
    if (hunk) {
      at = { before: Number(hunk[1]), after: Number(hunk[2]) }
      lines.push({ kind: 'hunk', text: line })
    } else if (!at || line.startsWith('diff ')) at = undefined
    else if (line.startsWith('+')) lines.push({ kind: 'added', text, after: at.after++ })
    else if (line.startsWith('-')) lines.push({ kind: 'removed', text, before: at.before++ })
    else if (line.startsWith('\\')) lines.push({ kind: 'no_newline', text: '' })
    else if (line) lines.push({ kind: 'same', text, before: at.before++, after: at.after++ })
  }
  return lines
}

/** Spells out the characters that would hide or reorder code under review. */
export function revealed(text: string): string {
  const spell = (character: string): string =>
    `<U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}>`
  return text.replace(/\r$/, '').replace(/(?!\t)[\p{Bidi_Control}\p{Cc}\u200b\u2028\u2029]/gu, spell)
}
