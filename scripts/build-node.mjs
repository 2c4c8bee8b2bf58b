// Bundles what runs on Node, which takes far longer to find and link many small modules than to run them.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { isBuiltin } from 'node:module'
import { join, relative } from 'node:path'
import { build } from 'rolldown'
import { filesIn, ROOT } from './set-up.mjs'

/** What is started or loaded by its path. `src/a/b.ts` becomes `dist/a/b.js`. */
const ENTRIES = [
  'cli/main',
  'daemon/supervisor-main',
  'gateway/token-worker',
  'tunnel/keeper',
  // DSH's plugins.
  'dsh/index',
  'dsh/acp/index',
  'dsh/acp/server/index',
  'dsh/check/index',
  'dsh/guard/attach',
  'dsh/guard/behind',
  'dsh/guard/index',
  // For build-web.mjs. As an entry, package-info also stays two folders below the root that it finds.
  'base/package-info',
  'contract/prompts',
  // For tests that run the built daemon in their own process.
  'daemon/app',
]

/** Small files that nearly every command loads. Each group is one chunk, with what its files import. */
const GROUPS = [
  { name: 'basics', test: /src.(base.(disk-fault|installation|on-first-use)|config.daemon-version)\.ts$/ },
  { name: 'control-client', test: /src.contract.control-client\.ts$/ },
  { name: 'status', test: /src.contract.status\.ts$/ },
]

/** @type {(folder: string) => { name: string, version: string, license: string, dependencies: object }} */
const manifestIn = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))

/** These are installed with the package. Any other library that the source imports is bundled. */
const INSTALLED = Object.keys(manifestIn(ROOT).dependencies)

/**
 * A running process may first import a file after an upgrade has replaced `dist`. So what is imported late keeps the
 * path of its source, and shared code is named by its hash, which keeps one build's from passing for another's.
 * @type {(chunk: import('rolldown').PreRenderedChunk) => string}
 */
function chunkFileNames({ isDynamicEntry, facadeModuleId }) {
  const source = /^src\/(.+)\.ts$/.exec(relative(ROOT, facadeModuleId ?? ROOT).replaceAll('\\', '/'))
  return isDynamicEntry && source ? `${source[1]}.js` : 'shared/[name]-[hash].js'
}

/**
 * An `import` of one of Node's own modules reads all of its lazy exports, and so loads what nobody uses: undici for
 * `node:http`, worker threads for `node:util`. This turns each into a call of `process.getBuiltinModule`.
 * @type {import('rolldown').Plugin}
 */
const builtinsWithoutImport = {
  name: 'builtins without import',
  renderChunk(code) {
    let rewritten = code
    for (const node of this.parse(code).body.toReversed()) {
      if (node.type !== 'ImportDeclaration' || !isBuiltin(node.source.value)) continue
      const module = `globalThis.process.getBuiltinModule("${node.source.value}")`
      const bindings = node.specifiers.map((one) => {
        const member = one.type === 'ImportSpecifier' && 'name' in one.imported ? one.imported.name : 'default'
        return `const ${one.local.name} = ${member === 'default' ? module : `${module}.${member}`};`
      })
      rewritten = rewritten.slice(0, node.start) + bindings.join('\n') + rewritten.slice(node.end)
    }
    return rewritten
  },
}

/** @type {(folder: string) => string} */
function noticeOf(folder) {
  const { name, version, license } = manifestIn(folder)
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file))
  if (files.length === 0) throw new Error(`${name} has no licence file, so it cannot be bundled.`)
  const texts = files.map((file) => readFileSync(join(folder, file), 'utf8').trim())
  return [`==== ${name} ${version} (${license}) ====`, ...texts].join('\n\n')
}

const { output } = await build({
  cwd: ROOT,
  input: Object.fromEntries(ENTRIES.map((entry) => [entry, `src/${entry}.ts`])),
  platform: 'node',
  // The `main` of jsonc-parser requires its other files in a way that no bundler can follow.
  resolve: { mainFields: ['module', 'main'] },
  external: (id) => INSTALLED.some((name) => id === name || id.startsWith(`${name}/`)),
  preserveEntrySignatures: 'strict',
  treeshake: { moduleSideEffects: 'no-external' },
  plugins: [builtinsWithoutImport],
  // Names are kept, so that a stack trace can be read. Comments are not, since Node holds all source in memory.
  output: {
    dir: 'dist',
    chunkFileNames,
    minifyInternalExports: false,
    comments: false,
    codeSplitting: { groups: GROUPS },
  },
})

const written = new Set(output.map(({ fileName }) => `dist/${fileName}`))
for (const file of filesIn('dist')) if (!written.has(file)) rmSync(join(ROOT, file))

const modules = output.flatMap((file) => (file.type === 'chunk' ? file.moduleIds : []))
const libraries = modules.flatMap((id) => /^.*node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/.exec(id) ?? [])
const notices = [...new Set(libraries)].sort().map(noticeOf)
const heading = 'The code in this folder includes these libraries.'
writeFileSync(join(ROOT, 'dist/LICENSES.txt'), `${[heading, ...notices].join('\n\n')}\n`)
