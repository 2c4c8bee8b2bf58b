// Given to DSH by NODE_OPTIONS, this takes one barrier away: it rewrites a line of the guard as DSH loads it.
import { registerHooks } from 'node:module'

const [file, from, to] = JSON.parse(process.env.CUT_GUARD ?? '[]')

registerHooks({
  load(url, context, next) {
    const loaded = next(url, context)
    if (!url.endsWith(`/dist/dsh/guard/${file}.js`)) return loaded
    const source = String(loaded.source)
    if (!source.includes(from)) throw new Error(`The guard's ${file} no longer has "${from}".`)
    return { ...loaded, source: source.replace(from, () => to) }
  },
})
