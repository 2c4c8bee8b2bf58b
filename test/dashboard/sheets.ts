// Shoots a view in every look, and lays the pictures out on contact sheets.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { expect } from 'vitest'

export const FOLDER = fileURLToPath(new URL('../../.cache/screenshots', import.meta.url))
export const LANGUAGES = ['en', 'zh']
const SCHEMES = ['light', 'dark']
export const SIZES = { wide: { width: 1280, height: 900 }, phone: { width: 360, height: 740 } }

const SHEET_WIDTH = 3000

const fileOf = (view, language, scheme, size) => join(FOLDER, `${view}-${language}-${scheme}-${size}.png`)

/** Runs in the page. Nothing may scroll sideways, and no control may stick out of its card or dialog. */
function overflowing() {
  const scrolling = [document.documentElement, ...document.querySelectorAll('dialog')].filter(
    ({ scrollWidth, clientWidth }) => scrollWidth > clientWidth,
  )
  const outside = [...document.querySelectorAll('button, select, input, .pill')].filter((element) => {
    const frame = element.closest('dialog, .card') ?? document.documentElement
    return element.getBoundingClientRect().right > frame.getBoundingClientRect().right + 1
  })
  return [...scrolling, ...outside].map(({ tagName, textContent }) => `${tagName} ${textContent.slice(0, 40)}`)
}

/** `part` is shot alone. `show` brings the subject back into sight after a change of size. */
export async function shoot(page, view, language, { fullPage = false, part, show, sizes = Object.keys(SIZES) } = {}) {
  for (const size of sizes) {
    await page.setViewportSize(SIZES[size])
    await show?.()
    expect.soft(await page.evaluate(overflowing), `${view}, ${language}, ${size}`).toEqual([])
    for (const colorScheme of SCHEMES) {
      await page.emulateMedia({ colorScheme })
      const path = fileOf(view, language, colorScheme, size)
      await (part ? part.screenshot({ path }) : page.screenshot({ path, fullPage }))
    }
  }
  await page.emulateMedia({ colorScheme: 'light' })
  await page.setViewportSize(SIZES.wide)
}

/** From the PNG's header. */
const widthOf = (file) => readFileSync(file).readUInt32BE(16)

/** Lays out all that has been shot, in rows of equal width. A view's two languages and two schemes are on one sheet. */
export async function composeSheets(page) {
  const views = readdirSync(FOLDER).flatMap((name) => {
    const [, view, size] = /^(.+)-en-light-(wide|phone)\.png$/.exec(name) ?? []
    return view ? { view, size, width: widthOf(join(FOLDER, name)) } : []
  })
  mkdirSync(join(FOLDER, 'sheets'), { recursive: true })
  for (const [columns, alike] of Map.groupBy(views, ({ width }) =>
    Math.min(8, Math.floor(SHEET_WIDTH / width / 2) * 2),
  )) {
    const together = Math.max(1, Math.floor(columns / 2))
    for (let first = 0; first < alike.length; first += together) {
      await composeSheet(
        page,
        `${columns}-across-${first / together + 1}`,
        alike.slice(first, first + together),
        columns,
      )
    }
  }
}

async function composeSheet(page, name, views, columns) {
  const figures = views.flatMap(({ view, size }) =>
    LANGUAGES.flatMap((language) =>
      SCHEMES.map((scheme) => {
        const source = pathToFileURL(fileOf(view, language, scheme, size))
        return `<figure><figcaption>${view} · ${language} · ${scheme}</figcaption><img src="${source}"></figure>`
      }),
    ),
  )
  const style = `body { display: grid; grid-template-columns: repeat(${columns}, max-content); gap: 12px; width: max-content;
    margin: 0; padding: 12px; background: #777; color: #fff; font: 18px sans-serif } figure { margin: 0 }`
  const file = join(FOLDER, 'sheets', name)
  writeFileSync(`${file}.html`, `<!doctype html><meta charset="utf-8"><style>${style}</style>${figures.join('')}`)
  await page.goto(pathToFileURL(`${file}.html`).href)
  await page.screenshot({ path: `${file}.png`, fullPage: true })
}
