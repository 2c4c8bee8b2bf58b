/** Codex cuts a tool's output at about 12,000 bytes, so every reply is measured in the bytes of its JSON. */
export const REPLY_BYTES = 9000

export function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value))
}

/** At most `length` characters. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).toWellFormed()}…`
}

/** The last `lines` lines, and at most `length` characters. */
export function lastLines(text: string, lines: number, length: number): string {
  const end = text.length <= length ? text : `…${text.slice(1 - length).toWellFormed()}`
  return end.split('\n').slice(-lines).join('\n')
}

/** Fit for a list or a terminal: one short line with no control characters. */
export function oneLine(text: string, length: number): string {
  return clip(
    text
      .slice(0, length * 4)
      .replaceAll(/[\s\p{Cc}]+/gu, ' ')
      .trim(),
    length,
  )
}

/** Drops the middle, since a report has its summary at one end or the other. */
export function clipMiddle(text: string, bytes: number): string {
  let short = text
  for (let keep = Math.min(text.length, bytes) >> 1; jsonBytes(short) > bytes; keep = Math.floor(keep * 0.9)) {
    short = `${text.slice(0, keep)}\n[…]\n${text.slice(text.length - keep)}`.toWellFormed()
  }
  return short
}

/** The first items that fit, and never none. */
export function fitting<Item>(items: Item[], bytes: number): Item[] {
  let used = 0
  const end = items.findIndex((item) => {
    used += jsonBytes(item) + 1
    return used > bytes
  })
  return end < 0 ? items : items.slice(0, Math.max(end, 1))
}
