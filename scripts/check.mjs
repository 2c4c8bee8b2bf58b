// `npm run check`: Biome on all code, strict tsc on the source (tests are not type-checked), and Knip for what is unused.
import { needSupportedNode } from '../bin/node-version.mjs'
import { filesIn, run, setUp } from './set-up.mjs'

const TSC = 'node_modules/typescript/bin/tsc'

await needSupportedNode()
await setUp()
run(process.execPath, ['node_modules/@biomejs/biome/bin/biome', 'check', '--error-on-warnings'])
const projects = ['tsconfig.json', 'src', 'scripts', 'browser-autowake']
  .flatMap(filesIn)
  .filter((f) => /tsconfig.*\.json$/.test(f))
for (const project of projects) run(process.execPath, [TSC, '--noEmit', '--project', project])
run(process.execPath, ['node_modules/knip/bin/knip.js', '--no-progress', '--treat-config-hints-as-errors'])
