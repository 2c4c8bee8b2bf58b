import { globSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { PACKAGE_ROOT } from '../src/base/package-info.ts'

/** Real source code and prose from our dependencies. No stretch of it is handed out twice before all of it has been. */
export class Corpus {
  readonly #text: string
  #at = 0
  #laps = 0

  constructor() {
    const cwd = join(PACKAGE_ROOT, 'node_modules')
    const patterns = ['{fastify,ajv,pino,oidc-provider,yaml,ws}/**/*.{js,ts,md}', '@types/node/**/*.ts']
    const files = globSync(patterns, { cwd }).sort()
    this.#text = files.map((file) => readFileSync(join(cwd, file), 'utf8')).join('')
  }

  take(length: number): string {
    if (this.#at + length > this.#text.length) this.#at = ++this.#laps
    this.#at += length
    return this.#text.slice(this.#at - length, this.#at).toWellFormed()
  }
}
