import { availableParallelism, tmpdir } from 'node:os'
import { join } from 'node:path'
import { defineConfig } from 'vitest/config'
import { BaseSequencer, type TestSpecification } from 'vitest/node'

// Tests stay on loopback and bring their own certificates. Every Node that they start would parse this file first.
delete process.env.NODE_EXTRA_CA_CERTS

/** These files spend minutes waiting for Codex's or the browser's own timers, and need little of a core meanwhile. */
const MOSTLY_WAITING = /\/(codex\/app|autowake\/(card|slow-page|unattended|wake))\.test\.ts$/
/** On a fresh clone Vitest takes a short file for a quick one. These are not. */
const SHORT_BUT_SLOW = /(simulation|-property|\/later-dsh|\/run-faults|\/images|-guide)\.test\.ts$/

/** A slow file that started late would keep the run going with idle cores. */
class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number =>
      MOSTLY_WAITING.test(moduleId) ? 0 : SHORT_BUT_SLOW.test(moduleId) ? 1 : 2
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b))
  }
}

/** The other configs build on it. */
export const base = defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['**/node_modules/**'],
    // Much of a test is spent waiting for another process, a timer or the disk.
    maxWorkers: Math.min(3 * availableParallelism(), 8),
    sequence: { sequencer: SlowFirst },
    // A worker keeps its modules for the next file, so a test must undo what it does to globals.
    isolate: false,
    // Node runs the TypeScript itself. Vite's transform would cost time to make, and slow every call between modules.
    experimental: { viteModuleRunner: false, nodeLoader: false },
    restoreMocks: true,
    unstubEnvs: true,
    // Tests wait on events. These limits only end a test that hangs, so they leave room for a loaded machine.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000 } },
    env: {
      // A test that forgets to name a state folder must not reach the developer's own, nor any test their desktop.
      DSH_FUSION_HOME: join(tmpdir(), `dsh-fusion-unused-${process.pid}`),
      DSH_FUSION_NOTIFICATIONS: 'off',
      // The CLI's own place for compiled code. Naming it lets DSH, npm and the workers share it.
      NODE_COMPILE_CACHE: join(import.meta.dirname, '.cache', 'code'),
    },
    execArgv: ['--disable-warning=ExperimentalWarning'],
  },
})

export default base
