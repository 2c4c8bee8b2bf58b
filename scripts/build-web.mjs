// Bundles what runs in a browser: the dashboard's page, the card and the wake extension.
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'

// From dist, which build-node.mjs has just written: the build also runs on Node 20, which cannot import TypeScript.
const { VERSION } = await import(new URL('../dist/base/package-info.js', import.meta.url).href)
const { startMessage, wakeMessage } = await import(new URL('../dist/contract/prompts.js', import.meta.url).href)

const root = fileURLToPath(new URL('..', import.meta.url))

/**
 * @param {string} from
 * @param {string} to
 * @param {{entries: string[], copies: string[]} & import('esbuild').BuildOptions} parts
 * @returns {Promise<void>}
 */
async function bundle(from, to, { entries, copies, ...options }) {
  await build({
    absWorkingDir: root,
    entryPoints: entries.map((file) => join(root, from, file)),
    outdir: to,
    bundle: true,
    // Escaped, Chinese takes twice the bytes and cannot be read.
    charset: 'utf8',
    jsx: 'automatic',
    jsxImportSource: 'preact',
    banner: { js: '/* May include Preact, (c) 2015-present Jason Miller, MIT License. */' },
    ...options,
  })
  for (const file of copies) copyFileSync(join(root, from, file), join(root, to, basename(file)))
}

await bundle('src/dashboard/page', 'dist/dashboard/page', {
  entries: ['main.tsx', 'main.css'],
  copies: ['index.html', 'icon.svg'],
  format: 'esm',
  minify: true,
})

const define = { WAKE_MESSAGE: JSON.stringify(wakeMessage()) }

const card = 'dist/wake/card/page'
await bundle('src/wake/card/page', card, {
  entries: ['main.tsx', 'main.css'],
  copies: ['../../../../node_modules/@modelcontextprotocol/ext-apps/LICENSE'],
  banner: {
    js: '/* Includes Preact, (c) 2015-present Jason Miller, and Zod, (c) Colin McDonnell, under the MIT License, and the MCP and MCP Apps SDKs under the LICENSE beside this file. */',
  },
  minify: true,
  define: { ...define, START_MESSAGE: JSON.stringify(startMessage('{{bindingKey}}')) },
})
// A host takes the card as one page, and lets it load nothing else.
const [script, style] = ['main.js', 'main.css'].map((name) => {
  const text = readFileSync(join(root, card, name), 'utf8')
  rmSync(join(root, card, name))
  return text
})
const page = `<!doctype html><html lang="en"><meta charset="utf-8"><style>${style}</style><script type="module">${script}</script>`
writeFileSync(join(root, card, 'card.html'), page)

// Not minified: users should be able to read what runs inside their ChatGPT tabs.
await bundle('browser-autowake', 'dist/browser-autowake', {
  entries: ['src/worker.ts', 'src/content.ts', 'src/popup.tsx', 'src/popup.css'],
  copies: ['popup.html', 'icon.png'],
  define,
})
const manifest = JSON.parse(readFileSync(join(root, 'browser-autowake/manifest.json'), 'utf8'))
// Chrome takes only numbers for a version.
const versioned = { ...manifest, version: VERSION.split('-')[0] }
writeFileSync(join(root, 'dist/browser-autowake/manifest.json'), JSON.stringify(versioned, null, 2))
// The extension's words are not in dist, so they are compiled here.
const words = await build({
  entryPoints: [join(root, 'browser-autowake/src/words.ts')],
  bundle: true,
  format: 'esm',
  write: false,
})
const { POPUP } = await import(`data:text/javascript,${encodeURIComponent(words.outputFiles[0]?.text ?? '')}`)
// Chrome reads the manifest's words from files of its own. `zh` also serves `zh_CN` and `zh_TW`.
for (const [language, { name, description }] of Object.entries(POPUP)) {
  const folder = join(root, 'dist/browser-autowake/_locales', language)
  const messages = { name: { message: name }, description: { message: description } }
  mkdirSync(folder, { recursive: true })
  writeFileSync(join(folder, 'messages.json'), JSON.stringify(messages, null, 2))
}
