// `npm run test:core`: the test files that start no other program.
import { globSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import { defineConfig } from 'vitest/config'
import { BaseSequencer } from 'vitest/node'
import { base } from '../vitest.config.ts'

const root = fileURLToPath(new URL('..', import.meta.url))

/** What it takes to start a program, or to find DSH or Codex. Workspaces run git. */
const STARTS_PROGRAMS = /^(node:child_process|cross-spawn|playwright-core)$|\/(launch|workspace\/workspaces)\.ts$/
const NOT_A_HELPER = /^[^.]|\/(src|dist|bin)\/|\/launch\.ts$/

// Bundling a test file with its helpers drops the functions that it never calls, and the imports that only they need.
// So a core test may take `tempFolder` from the helper that also has `serve`.
const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: globSync(base.test.include, { cwd: root, exclude: ['**/node_modules'] }).map((file) => `./${file}`),
  bundle: true,
  format: 'esm',
  outdir: 'unwritten',
  write: false,
  metafile: true,
  plugins: [
    {
      name: 'helpers only',
      setup: (bundler) => bundler.onResolve({ filter: NOT_A_HELPER }, () => ({ external: true, sideEffects: false })),
    },
  ],
})

const include = Object.values(metafile.outputs)
  .filter(({ imports }) => !imports.some(({ path }) => STARTS_PROGRAMS.test(path)))
  .map(({ entryPoint }) => entryPoint)

/** The simulation takes as long as all the rest, and on a fresh clone Vitest would leave its short file for last. */
class SimulationFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => Number(!moduleId.endsWith('/simulation.test.ts'))
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b))
  }
}

// These tests never wait, so more workers would only load the same modules again.
const maxWorkers = Math.min(availableParallelism(), 4)

export default defineConfig({
  root,
  test: { ...base.test, include, maxWorkers, sequence: { sequencer: SimulationFirst } },
})
