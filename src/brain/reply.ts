import type { Entry } from '../contract/snapshot.ts'

export type ErrorCode = 'bad_arguments' | 'wrong_key' | 'unknown_cursor' | 'retired' | 'journal' | 'internal'

/** The first line of every reply. */
export interface Header {
  outcome?: 'accepted' | 'duplicate' | 'invalid' | 'stale' | 'unknown'
  /** The claim that this conversation held has ended without its decision. */
  lost?: true
  status?: 'more' | 'ready' | 'idle' | 'rest'
  cursor?: string
  nonce?: string
  page?: string
  mark?: string
  repairsLeft?: number
  error?: ErrorCode
}

/** What a call has to report before the status that follows it. */
export interface Preface extends Pick<Header, 'outcome' | 'lost'> {
  note?: string
}

export interface Reply {
  header: Header
  text: string
  images?: Entry['images']
}

export function compose({ note, ...preface }: Preface, fields: Header, body: string): Reply {
  const header = { ...preface, ...fields }
  return { header, text: [JSON.stringify(header), note, body].filter(Boolean).join('\n') }
}

/** For our own words, which are too few to be worth a count. */
export function roughTokens(text: string): number {
  return Math.ceil(text.length / 3)
}

export function refuse(error: ErrorCode, body: string): Reply {
  return compose({}, { error }, body)
}
