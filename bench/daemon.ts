import { readdirSync, readFileSync } from 'node:fs'
import { setTimeout as delay } from 'node:timers/promises'
import type { StatusReport } from '../src/contract/status.ts'
import { daemonStatus } from '../src/daemon/inspect.ts'
import { writeHome } from '../test/kit/daemon-process.ts'
import { inScratchFolder, residentMegabytes, SECRETS } from '../test/kit/scratch.ts'
import { command } from './command.ts'
import { Corpus } from './corpus.ts'
import { DshSession, newProvider, serveAtOnce } from './dsh-session.ts'
import { figure, median, medianOf, type Row, timed, under } from './row.ts'

/** The tokenizer's thread ends after a minute without work. */
const SETTLE_MS = 75_000
const WATCH_MS = 20_000

function cpuMs(pid: number): number {
  const threads = readdirSync(`/proc/${pid}/task`).map((id) =>
    readFileSync(`/proc/${pid}/task/${id}/schedstat`, 'utf8'),
  )
  return threads.reduce((sum, line) => sum + Number.parseInt(line, 10) / 1e6, 0)
}

export function benchDaemon(): Promise<Row[]> {
  return inScratchFolder(async (home) => {
    writeHome(home, SECRETS, {}, [{ contextWindow: 256_000 }])
    const report = async (): Promise<StatusReport & { running: true }> =>
      JSON.parse(await command(home, 'status', '--json'))
    try {
      const starts: number[] = []
      while (starts.length < 7) {
        await command(home, 'stop')
        starts.push(await timed(() => command(home, 'start')))
      }
      const status = await medianOf(11, () => command(home, 'status'))
      const killed = (await report()).pid
      process.kill(killed, 'SIGKILL')
      const recovery = await timed(async () => {
        while (((await daemonStatus(home))?.pid ?? killed) === killed) await delay(5)
      })

      const { pid, port, supervisor } = await report()
      const pids = [pid, supervisor?.pid as number]
      const sum = (of: (pid: number) => number): number => pids.reduce((total, one) => total + of(one), 0)
      const fresh = sum(residentMegabytes)
      await fetch(`http://127.0.0.1:${port}/.well-known/oauth-authorization-server`)
      const stopBrain = serveAtOnce(`http://127.0.0.1:${port}`)
      const [session, provider] = [new DshSession(new Corpus(), 0), newProvider(home)]
      for (let step = 0; step < 45; step++) {
        session.grow()
        await session.step(provider)
      }
      const working = sum(residentMegabytes)
      stopBrain()
      await delay(SETTLE_MS)
      const before = sum(cpuMs)
      await delay(WATCH_MS)
      const share = (100 * (sum(cpuMs) - before)) / WATCH_MS
      return [
        under('`start`, until serving', 'ms', median(starts), 1000),
        under('`status`', 'ms', status, 200),
        under('Serving again after SIGKILL', 'ms', recovery, 2000),
        under('Memory with the supervisor, just started', 'MB', fresh, 200),
        under('The same after OAuth discovery and 45 steps', 'MB', working),
        under('The same, idle again', 'MB', sum(residentMegabytes), 200),
        {
          measure: `CPU over ${figure(WATCH_MS / 1000, 's')} of idling`,
          ours: `${share.toFixed(2)}% of a core`,
          goal: 'under 0.1%',
          met: share < 0.1,
        },
      ]
    } finally {
      await command(home, 'stop')
    }
  })
}
