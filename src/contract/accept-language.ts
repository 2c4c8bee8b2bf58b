import type { IncomingHttpHeaders } from 'node:http'
import Negotiator from 'negotiator'
import { type Language, pickLanguage } from './words/language.ts'

/** The language that a call asks for. Programs ask for none, and get English. */
export function languageOf(request: { headers: IncomingHttpHeaders }): Language {
  return pickLanguage(new Negotiator(request).languages())
}
