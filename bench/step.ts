import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { spawnDaemon, writeHome } from '../test/kit/daemon-process.ts'
import { inScratchFolder, SECRETS } from '../test/kit/scratch.ts'
import { startBaseline } from './baseline.ts'
import { Corpus } from './corpus.ts'
import { DECISION, DshSession, newProvider, serveAtOnce } from './dsh-session.ts'
import { figure, median, type Row, timed, under, versus } from './row.ts'

const [WARM_UP, ROUNDS, STEPS] = [20, 40, 5]
const OTHER = { modelId: 'other', bindingKey: `other ${SECRETS.bindingKey}`, contextWindow: 5_000_000 }

/** What Linux says that a process has had written to disk, its log included. */
function bytesWritten(pid: number): number {
  return Number(/^write_bytes: (\d+)/m.exec(readFileSync(`/proc/${pid}/io`, 'utf8'))?.[1])
}

interface Side {
  pid: number
  historyBytes: number
  step(session: DshSession): Promise<unknown>
  times: number[]
  written: number
}

/** Each round begins a session of the side's size, and times the few steps after its first. The sides take turns. */
async function compare(corpus: Corpus, sides: Side[]): Promise<void> {
  for (let round = -WARM_UP; round < ROUNDS; round++) {
    for (const side of sides) {
      const session = new DshSession(corpus, side.historyBytes)
      await side.step(session)
      for (let step = 0; step < STEPS; step++) {
        session.grow()
        // The Brain is polling again by the time that DSH has run an action.
        await delay(5)
        const before = bytesWritten(side.pid)
        const time = await timed(() => side.step(session))
        if (round < 0) continue
        side.times.push(time)
        side.written += bytesWritten(side.pid) - before
      }
    }
  }
}

export function benchStep(): Promise<Row[]> {
  return inScratchFolder(async (folder) => {
    const corpus = new Corpus()
    // Each round leaves its session in mid-action, and the chat is kept for it for half of a hold.
    const config = { timeouts: { holdSeconds: 0.5 } }
    const home = writeHome(join(folder, 'state'), SECRETS, config, [{ contextWindow: 1_000_000 }, OTHER])
    const daemon = await spawnDaemon(home).serving
    const baseline = await startBaseline(folder, Number.MAX_SAFE_INTEGER, DECISION)
    try {
      serveAtOnce(daemon.url)
      serveAtOnce(daemon.url, OTHER.bindingKey)
      const provider = newProvider(home)
      const side = (pid: number, historyBytes: number, step: Side['step']): Side => ({
        pid,
        historyBytes,
        step,
        times: [],
        written: 0,
      })
      const ours: Side['step'] = (session) => session.step(provider)
      const small = side(daemon.pid, 50_000, ours)
      const large = side(daemon.pid, 1_000_000, ours)
      const whole = side(baseline.pid, 1_000_000, ({ call }) => baseline.ask(call))
      await compare(corpus, [small, large, whole])

      const [huge, beside] = [new DshSession(corpus, 10_000_000, OTHER.modelId), new DshSession(corpus, 50_000)]
      await beside.step(provider)
      let hugeMs = 0
      const sending = timed(() => huge.step(provider)).then((ms) => (hugeMs = ms))
      // The plugin hashes and uploads before the daemon has anything to do.
      await delay(1)
      const besideTimes: number[] = []
      while (!hugeMs) besideTimes.push(await timed(() => beside.step(provider)))
      await sending
      const hugeTimes: number[] = []
      while (hugeTimes.length < 21) {
        huge.grow()
        hugeTimes.push(await timed(() => huge.step(provider)))
      }

      const growth = median(large.times) / median(small.times)
      const kilobytes = ({ written, times }: Side): number => written / times.length / 1000
      return [
        versus('One step with 1 MB of history', 'ms', median(large.times), median(whole.times), 10),
        {
          measure: 'The same, against our own step at 50 KB',
          ours: `${growth.toFixed(2)}x of ${figure(median(small.times), 'ms')}`,
          goal: 'at most 1.5x',
          met: growth <= 1.5,
        },
        versus('Written to disk per step at 1 MB', 'KB', kilobytes(large), kilobytes(whole), 30),
        under('One step with 10 MB of history', 'ms', median(hugeTimes)),
        under('The first step of that session, all of its pages', 'ms', hugeMs),
        {
          measure: "Another Brain's steps meanwhile: median, slowest",
          ours: `${figure(median(besideTimes), 'ms')}, ${figure(Math.max(...besideTimes), 'ms')}`,
        },
      ]
    } finally {
      await baseline.stop()
      await daemon.stop()
    }
  })
}
