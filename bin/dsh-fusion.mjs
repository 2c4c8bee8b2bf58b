#!/usr/bin/env node
// Plain JavaScript with no dependency, since it must also run on a Node that is too old for the rest.
import { existsSync } from 'node:fs'
import module from 'node:module'
import { fileURLToPath } from 'node:url'
import { inCheckout, needSupportedNode } from './node-version.mjs'

await needSupportedNode()
const main = new URL('../dist/cli/main.js', import.meta.url)
if (!existsSync(main) && inCheckout()) await (await import('../scripts/set-up.mjs')).setUp()
// Beside the code, and not in Node's usual place: some sandboxes let an agent write in the temp folder.
module.enableCompileCache(fileURLToPath(new URL('../.cache/code', import.meta.url)))
await import(main.href)
