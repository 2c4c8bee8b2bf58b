import { flushCompileCache } from 'node:module'
import { type Logger, pino } from 'pino'
import { explainDisk } from '../base/disk-fault.ts'
import { FusionError, messageOf } from '../base/errors.ts'
import { startDaemon } from './app.ts'
import { appendLog, formatLogLine } from './log-file.ts'
import { LEAN_MALLOC, STOP_GRACE_MS, STOP_SIGNALS, tellParent } from './supervisor-link.ts'

function createLog(home: string): Logger {
  // A closed terminal or pipe is no reason to stop.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {})
  return pino(
    {
      base: { pid: process.pid },
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    {
      write(line) {
        appendLog(home, line)
        process.stdout.write(process.stdout.isTTY ? `${formatLogLine(line)}\n` : line)
      },
    },
  )
}

/** Runs the daemon as this process, until a signal, `dsh-fusion stop` or the end of its supervisor. */
export async function serve(home: string): Promise<never> {
  // It has been read by now, and is not meant for DSH, agents' commands or the tunnel.
  if (process.env.GLIBC_TUNABLES === LEAN_MALLOC) delete process.env.GLIBC_TUNABLES
  const log = createLog(home)
  process.on('uncaughtException', (err) => {
    log.fatal({ err }, 'the daemon crashed')
    process.exit(1)
  })
  const { promise: stopping, resolve: stop } = Promise.withResolvers<string>()
  for (const signal of STOP_SIGNALS) process.on(signal, stop)
  if (process.send) {
    const parentGone = (): void => stop('its supervisor asked, or ended')
    process.once('disconnect', parentGone)
    if (!process.connected) parentGone()
  }
  void stopping.then((reason) => {
    log.info({ reason }, 'stopping')
    setTimeout(() => {
      log.error('the daemon did not close in time')
      process.exit(1)
    }, STOP_GRACE_MS).unref()
  })

  const daemon = await startDaemon(home, log).catch(async (caught) => {
    const error = explainDisk(caught)
    const known = error instanceof FusionError
    if (!known) log.fatal({ err: error }, 'the daemon could not start')
    const problem = `The daemon could not start (${messageOf(error)}).`
    const failure = known ? error : new FusionError('internal', problem, 'See `dsh-fusion logs`.')
    await tellParent({ failure })
    console.error(failure.message)
    process.exit(1)
  })
  void daemon.stopRequested.then(stop)
  const { port, controlPort } = daemon.address
  // Whoever started us waits for this line, so no log level may hide it.
  log.child({}, { level: 'info' }).info({ port, controlPort, home }, 'serving')
  await tellParent({ failure: null })
  // Node would write its code cache at exit, which a killed daemon never reaches.
  flushCompileCache()

  await stopping
  await daemon.close()
  process.exit(0)
}
