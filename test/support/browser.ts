import { onTestFinished } from 'vitest'
import { launchChromium } from '../kit/chatgpt-page/browser.ts'

/** `launchChromium`, as a Playwright context that is closed when the test ends. */
export async function launchBrowser(options = {}) {
  const context = await launchChromium(options)
  context.setDefaultTimeout(60_000)
  onTestFinished(() => context.close())
  return context
}

/** A blank page in a browser of its own. */
export async function newPage(options = {}) {
  const context = await launchBrowser(options)
  return context.pages()[0] ?? context.newPage()
}
