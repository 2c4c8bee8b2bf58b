// Given to DSH by NODE_OPTIONS, this takes one barrier away: it rewrites a line of the guard as DSH loads it.
import { registerHooks } from 'node:module'

const [file, from = '', to] = JSON.parse(process.env.CUT_GUARD ?? '[]')

/** The bundler has its own quotes and line breaks, and adds `$1` to a name that two files use. */
const asBundled = (token: string): string =>
  token === "'" ? `["']` : /^\w/.test(token) ? `${token}(?:\\$\\d+)?` : `\\${token}`
const line = new RegExp((from.match(/\w+|\S/g) ?? []).map(asBundled).join('\\s*'))

registerHooks({
  load(url, context, next) {
    const loaded = next(url, context)
    // In a bundle, each source file's code begins with a comment that names it.
    const parts = url.includes('/dist/') ? String(loaded.source).split(/^(?=\/\/ src\/)/m) : []
    const code = parts.find((part) => part.startsWith(`// src/dsh/guard/${file}.ts`))
    if (!code) return loaded
    if (!line.test(code)) throw new Error(`The guard's ${file} no longer has "${from}".`)
    return { ...loaded, source: parts.map((part) => (part === code ? code.replace(line, () => to) : part)).join('') }
  },
})
