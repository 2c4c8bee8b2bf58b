// `npm run test:core`: like `npm test`, but it installs no DSH and no system package.
import { needSupportedNode } from '../bin/node-version.mjs'
import { handOver } from '../bin/processes.mjs'
import { ROOT, setUp } from './set-up.mjs'

await needSupportedNode()
await setUp()

const vitest = ['node_modules/vitest/vitest.mjs', 'run', '--config', 'test/vitest.core.config.ts']
await handOver(process.execPath, [...vitest, ...process.argv.slice(2)], { cwd: ROOT })
