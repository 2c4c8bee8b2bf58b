import { type Command, InvalidArgumentError } from 'commander'
import { stateFolder } from '../../../config/state-folder.ts'
import type { Started } from '../../../daemon/lifecycle.ts'
import type { LogOptions } from './logs.ts'

/** The exit code that init scripts use for a service that is not running. */
const EXIT_NOT_RUNNING = 3

async function announce({ status, started }: Started): Promise<void> {
  const where = `process ${status.pid}, ports ${status.port} and ${status.controlPort}`
  console.log(`dsh-fusion is ${started ? 'serving' : 'already running'} (${where}).`)
  if (!status.publicUrl && !status.tunnel) console.log('To connect ChatGPT and DSH, run `dsh-fusion setup`.')
  for (const problem of status.problems) console.error(problem)
  const mismatch = await (await import('../../../daemon/inspect.ts')).buildMismatch()
  if (mismatch) console.error(mismatch.message)
}

async function start({ foreground }: { foreground?: boolean }): Promise<void> {
  const { ensureDaemon, superviseHere } = await import('../../../daemon/lifecycle.ts')
  if (!foreground) return announce(await ensureDaemon())
  const ours = await superviseHere(stateFolder(), ({ failure }) => {
    console.log(failure?.message ?? 'dsh-fusion is serving.')
  })
  if (!ours) console.log('dsh-fusion is already running. To run it here, run `dsh-fusion stop` first.')
}

async function status({ json }: { json?: boolean }): Promise<void> {
  const { reportWithWork } = await import('../../../daemon/inspect.ts')
  // The words load while the daemon answers.
  const [report, { statusText }] = await Promise.all([reportWithWork(), import('./status-text.ts')])
  console.log(json ? JSON.stringify(report, null, 2) : statusText(report))
  if (!report.running) process.exitCode = EXIT_NOT_RUNNING
}

async function nameInterrupted(): Promise<void> {
  const notice = await (await import('../../ui/interrupted.ts')).interruptionNotice(stateFolder())
  if (notice) console.log(notice)
}

function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Give a whole number.')
  return Number(text)
}

export function addLifecycleCommands(program: Command): void {
  program
    .command('start')
    .description('start the daemon under a supervisor, and return once it serves')
    .option('--foreground', 'be the supervisor, as a login service needs')
    .action(start)
  program
    .command('stop')
    .description('stop the daemon and its supervisor')
    .action(async () => {
      await nameInterrupted()
      const stopped = await (await import('../../../daemon/lifecycle.ts')).stopDaemon()
      console.log(stopped ? 'dsh-fusion has stopped.' : 'dsh-fusion is not running.')
    })
  program
    .command('restart')
    .description('check the config, then stop the daemon and start it again; open requests go on')
    .action(async () => {
      const { restartDaemon } = await import('../../../daemon/lifecycle.ts')
      await announce(await restartDaemon(stateFolder(), nameInterrupted))
    })
  program
    .command('status')
    .description(`show routes, Brains, waiting requests and problems; exits with ${EXIT_NOT_RUNNING} if not running`)
    .option('--json', 'print JSON')
    .action(status)
  program
    .command('logs')
    .description("show the end of the daemon's log")
    .option('-f, --follow', 'keep printing new lines')
    .option('-n, --lines <count>', 'how many lines to show', wholeNumber, 100)
    .option('--json', 'print the lines as they are stored')
    .action(async (options: LogOptions) => (await import('./logs.ts')).showLogs(stateFolder(), options))
  program
    .command('serve')
    .description('run the daemon in the foreground, as one process')
    .action(async () => (await import('../../../daemon/serve.ts')).serve(stateFolder()))
}
