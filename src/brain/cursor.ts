import { codeOf, codeToNumber, normalizeCode, numberToCode } from '../base/codes.ts'
import type { Reading } from './state/reading.ts'

/** A cursor is a Brain's id, a position, and a check that keeps a typo from naming another position. */
export const ID_LENGTH = 10
const POSITION_LENGTH = 5
const CHECK_LENGTH = 3

export function cursorAt({ id, reading }: { id: string; reading: Reading }): string {
  const body = id + numberToCode(reading.position, POSITION_LENGTH)
  return body + codeOf(body, CHECK_LENGTH)
}

/** Reads "start", "wake", a cursor, or "wake" and a cursor. A miscopied cursor is left out. */
export function readCursor(text: string): { start: boolean; wake: boolean; cursor?: { id: string; position: number } } {
  const [, wake, code = ''] = /^(WAKE\W*)?(.*)$/s.exec(normalizeCode(text)) ?? []
  const words = { start: code === 'START', wake: wake !== undefined }
  const body = code.slice(0, ID_LENGTH + POSITION_LENGTH)
  if (code !== body + codeOf(body, CHECK_LENGTH)) return words
  return { ...words, cursor: { id: body.slice(0, ID_LENGTH), position: codeToNumber(body.slice(ID_LENGTH)) } }
}
