import assert from 'node:assert/strict'
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { replaceFile } from '../../../src/base/write-file.ts'
import { addressFile } from '../../../src/config/state-folder.ts'
import type { Overview } from '../../../src/contract/overview.ts'
import { type ServingDaemon, spawnDaemon, writeHome } from '../daemon-process.ts'
import { inScratchFolder, SECRETS } from '../scratch.ts'
import { Dice } from '../simulation/dice.ts'
import { startProxy } from './proxy.ts'
import { Workload } from './workload.ts'

export interface ChaosResult {
  kills: number
  steps: number
  duplicates: number
  dropped: number
  halfOpened: number
  /** From SIGKILL until the next daemon serves. */
  slowestRestartMs: number
}

/** Kills the built daemon at random moments under load, with a lossy proxy before each listener. */
export function runChaos(kills: number, seed: number): Promise<ChaosResult> {
  return inScratchFolder(async (folder) => {
    const dice = new Dice(seed)
    const home = writeHome(join(folder, 'state'), SECRETS, { timeouts: { holdSeconds: 1 } })
    // The sessions find their proxy through a state folder of their own.
    const callerHome = join(folder, 'caller')
    mkdirSync(callerHome)
    const [toBrains, toCallers] = [await startProxy(dice, 0.01), await startProxy(dice, 0.002)]
    async function start(): Promise<ServingDaemon> {
      const daemon = await spawnDaemon(home).serving
      toBrains.target = daemon.port
      toCallers.target = daemon.controlPort
      replaceFile(addressFile(callerHome), JSON.stringify({ ...daemon, controlPort: toCallers.port }))
      return daemon
    }

    let daemon = await start()
    let [killed, slowestRestartMs, isOver] = [0, 0, false]
    const workload = new Workload()
    for (let count = 0; count < 6; count++)
      workload.addBrain(`http://127.0.0.1:${toBrains.port}/brain-mcp`, { callTimeoutMs: 3000 })
    const killing = (async () => {
      for (; killed < kills && !isOver; killed++) {
        // Most kills wait for steps to flow again, so that they land in the middle of one.
        for (const before = workload.steps; killed % 4 !== 3 && workload.steps === before && !isOver; ) await delay(10)
        await delay(dice.below(400))
        const began = performance.now()
        await daemon.stop('SIGKILL')
        daemon = await start()
        slowestRestartMs = Math.max(slowestRestartMs, Math.round(performance.now() - began))
      }
    })()
    try {
      await Promise.all([workload.run(callerHome, 8, () => killed < kills), killing])
      const { totals, open } = await daemon.control<Overview>('GET', '/v1/overview')
      assert.deepEqual(
        [totals.decisions, open.length],
        [workload.steps, 0],
        'The journal does not hold one decision a step.',
      )
    } finally {
      isOver = true
      await killing.catch(() => {})
      await daemon.stop()
      for (const proxy of [toBrains, toCallers]) proxy.close()
    }
    const faults = (kind: 'dropped' | 'halfOpened'): number => toBrains.faults[kind] + toCallers.faults[kind]
    const { steps, duplicates } = workload
    return { kills, steps, duplicates, dropped: faults('dropped'), halfOpened: faults('halfOpened'), slowestRestartMs }
  })
}
