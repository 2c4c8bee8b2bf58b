import { EXTENSION } from '../kit/chatgpt-page/browser.ts'
import { launchBrowser } from '../support/browser.ts'

/**
 * A browser with the extension, whose user has set these languages. Playwright's own `locale` would not reach the
 * extension's worker, and takes only one.
 */
export function browserIn(languages, options = {}) {
  return launchBrowser({ extension: EXTENSION, locale: '', args: [`--accept-lang=${languages}`], ...options })
}
