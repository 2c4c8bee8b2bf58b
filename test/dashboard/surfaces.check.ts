import { fileURLToPath } from 'node:url'
import { expect, test } from 'vitest'
import { browserIn } from '../words/browser.ts'
import { tourCard, tourConsent, tourPopup } from '../words/tours.ts'

const FOLDER = fileURLToPath(new URL('../../.cache/screenshots/surfaces', import.meta.url))
const WIDTHS = { wide: 900, phone: 360 }

/** A card is as wide as its chat, and takes its theme from it. */
async function fitCard(card, page, theme) {
  await page.addStyleTag({ content: `html { color-scheme: ${theme} } iframe { width: 100%; border: 0 }` })
  await page.evaluate((name) => globalThis.setTheme(name), theme)
  await card.locator(`html[data-theme=${theme}]`).waitFor()
  const isWhole = () => card.locator('html').evaluate((html) => html.scrollHeight <= innerHeight)
  await expect.poll(isWhole).toBe(true)
}

// Chinese needs a font, such as Debian's fonts-noto-cjk.
test.each(['en', 'zh'])('the consent page, the card and the popup in %s, into .cache/screenshots', async (language) => {
  async function shoot(name, surface, page = surface) {
    // A popup has one width.
    const widths = name.startsWith('popup') ? { fixed: 380 } : WIDTHS
    for (const colorScheme of ['light', 'dark']) {
      for (const [size, width] of Object.entries(widths)) {
        await page.emulateMedia({ colorScheme })
        await page.setViewportSize({ width, height: 740 })
        if (surface !== page) await fitCard(surface, page, colorScheme)
        const path = `${FOLDER}/${name}-${language}-${colorScheme}-${size}.png`
        await page.locator('body').screenshot({ path })
        expect(await surface.locator('html').evaluate((html) => html.scrollWidth - innerWidth)).toBeLessThanOrEqual(0)
      }
    }
  }
  const context = await browserIn(language)
  for (const tour of [tourConsent, tourCard, tourPopup]) await tour(context, language, shoot)
})
