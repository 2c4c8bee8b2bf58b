import assert from 'node:assert/strict'
import { type LongRunOptions, longRun, PAGE } from '../test/kit/dsh/long-run.ts'
import { inScratchFolder } from '../test/kit/scratch.ts'
import { startBaseline } from './baseline.ts'
import { figure, type Row, versus } from './row.ts'

interface Cost {
  calls: number
  bytes: number
}

/** Runs real DSH through dsh-fusion, and then sends the very same snapshots through the baseline. */
function compare(
  options: LongRunOptions,
): Promise<{ ours: Cost; whole: Cost; floor: Cost; largest: number; oneOffs: number }> {
  return inScratchFolder(async (folder) => {
    const { results, snapshots, cost, floor } = await longRun(folder, options)
    for (const { code, stderr } of results) assert.equal(code, 0, stderr)
    const baseline = await startBaseline(folder, PAGE.bytes, { kind: 'final', text: 'Done.' })
    let largest = 0
    try {
      for (const { system, catalog, entries } of snapshots) {
        const snapshot = { system, catalog, entries: entries.map(({ role, name, text }) => ({ role, name, text })) }
        largest = Math.max(largest, Buffer.byteLength(JSON.stringify(snapshot)))
        await baseline.ask(snapshot)
      }
    } finally {
      await baseline.stop()
    }
    return {
      ours: cost,
      whole: baseline.cost,
      floor,
      largest,
      oneOffs: snapshots.filter(({ oneOff }) => oneOff).length,
    }
  })
}

function overFloor(measure: string, ours: number, floor: number, shown: string): Row {
  return { measure, ours: `${(ours / floor).toFixed(2)}x of ${shown}`, goal: 'at most 1.1x', met: ours <= floor * 1.1 }
}

export async function benchCalls(): Promise<Row[]> {
  const { ours, whole, floor, largest } = await compare({})
  const usual = await compare({ route: {} })
  const small = await compare({ route: { contextWindow: 64_000 } })
  const two = await compare({ route: {}, sessions: 2 })
  return [
    versus(`Tool calls, 45 steps, history growing to ${figure(largest / 1000, 'KB')}`, '', ours.calls, whole.calls, 10),
    versus('Bytes sent, the same run', 'KB', ours.bytes / 1000, whole.bytes / 1000, 20),
    overFloor('Those calls against the floor', ours.calls, floor.calls, figure(floor.calls)),
    overFloor('Those bytes against the floor', ours.bytes, floor.bytes, figure(floor.bytes / 1000, 'KB')),
    versus(
      `Tool calls, the default 128K window (compactions: ${usual.oneOffs})`,
      '',
      usual.ours.calls,
      usual.whole.calls,
    ),
    versus(`Tool calls, a 64K window (compactions: ${small.oneOffs})`, '', small.ours.calls, small.whole.calls, 5),
    versus('Tool calls, two sessions in one chat, the default window', '', two.ours.calls, two.whole.calls, 5),
  ]
}
