import { codeOf, codeToNumber, normalizeCode, numberToCode } from '../base/codes.ts'
import type { Brain } from './memory.ts'

/** A cursor is a conversation's id, a position, and a check that keeps a typo from naming another position. */
export const ID_LENGTH = 10
const POSITION_LENGTH = 5
const CHECK_LENGTH = 3

export function cursorAt({ id, memory }: Brain): string {
  const body = id + numberToCode(memory.position, POSITION_LENGTH)
  return body + codeOf(body, CHECK_LENGTH)
}

export function readCursor(text: string): { id: string; position: number } | undefined {
  const cursor = normalizeCode(text)
  const body = cursor.slice(0, ID_LENGTH + POSITION_LENGTH)
  if (cursor !== body + codeOf(body, CHECK_LENGTH)) return undefined
  return { id: body.slice(0, ID_LENGTH), position: codeToNumber(body.slice(ID_LENGTH)) }
}
