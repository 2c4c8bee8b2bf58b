// The wake extension bundles this file too.
import { type Language, pickLanguage, TAGS } from '../../contract/words/language.ts'

/** The browser's language. Node has a `navigator` too, but no `location`, and there all is English. */
export const language: Language = pickLanguage('location' in globalThis ? navigator.languages : [])

// The extension's worker has no document.
if (typeof document !== 'undefined') document.documentElement.lang = TAGS[language]
