// Lays all screenshots out on contact sheets, each view in both languages, light and dark.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { launchChromium } from '../kit/chatgpt-page/browser.ts'

export const FOLDER = fileURLToPath(new URL('../../.cache/screenshots', import.meta.url))
const SHEETS = join(FOLDER, 'sheets')
const LOOKS = ['-en-light-', '-en-dark-', '-zh-light-', '-zh-dark-']
/** A view that is larger has a sheet to itself. */
const SHEET = { width: 3000, height: 1900 }

/** Each view at each size, with the size of its picture from the PNG's header. */
function findViews() {
  const files = readdirSync(FOLDER, { recursive: true }).filter((name) => name.includes(LOOKS[0]))
  return files.sort().map((name) => {
    const png = readFileSync(join(FOLDER, name))
    return { file: join(FOLDER, name), width: png.readUInt32BE(16), height: png.readUInt32BE(20) }
  })
}

function paginate(views, columns) {
  const sheets = []
  for (const view of views.toSorted((a, b) => a.height - b.height)) {
    const last = sheets.at(-1)
    const rows = last && Math.ceil(((last.length + 1) * LOOKS.length) / columns)
    if (last && rows * view.height <= Math.max(SHEET.height, view.height)) last.push(view)
    else sheets.push([view])
  }
  return sheets
}

function htmlOf(views, columns) {
  const figures = views
    .flatMap(({ file }) => LOOKS.map((look) => file.replace(LOOKS[0], look)))
    .map((file) => `<figure><figcaption>${basename(file)}</figcaption><img src="${pathToFileURL(file)}"></figure>`)
  const style = `body { display: grid; grid-template-columns: repeat(${columns}, max-content); gap: 12px; width: max-content;
    margin: 0; padding: 12px; background: #777; color: #fff; font: 16px sans-serif } figure { margin: 0 }`
  return `<!doctype html><meta charset="utf-8"><style>${style}</style>${figures.join('')}`
}

export async function teardown() {
  rmSync(SHEETS, { recursive: true, force: true })
  mkdirSync(SHEETS, { recursive: true })
  const browser = await launchChromium()
  const [page, html] = [await browser.newPage(), join(SHEETS, 'sheet.html')]
  const columnsFor = ({ width }) => [8, 4].find((columns) => columns * width <= SHEET.width) ?? 2
  const groups = Map.groupBy(
    findViews(),
    (view) => `${view.file.includes('surfaces') ? 'surfaces' : 'dashboard'}-${columnsFor(view)}-across`,
  )
  for (const [name, views] of groups) {
    const columns = columnsFor(views[0])
    for (const [index, sheet] of paginate(views, columns).entries()) {
      writeFileSync(html, htmlOf(sheet, columns))
      await page.goto(pathToFileURL(html).href)
      await page.screenshot({ path: join(SHEETS, `${name}-${index + 1}.png`), fullPage: true })
    }
  }
  rmSync(html)
  await browser.close()
}
