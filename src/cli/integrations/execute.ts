import { spawn } from 'cross-spawn'
import { FusionError } from '../../base/errors.ts'

export interface RunOptions {
  /** Added to this process's variables. */
  env?: NodeJS.ProcessEnv
  cwd?: string
  timeoutSeconds?: number
}

export interface RunResult {
  ok: boolean
  /** Both streams, or why the program did not run to its end. */
  output: string
}

/** Runs a program with no shell, no input and a deadline, so that it cannot hang a script. Never throws. */
export function run(command: string, args: string[], options: RunOptions = {}): Promise<RunResult> {
  const { env, cwd, timeoutSeconds = 60 } = options
  return new Promise((resolve) => {
    const child = spawn(command, args, { cwd, env: { ...process.env, ...env }, stdio: ['ignore', 'pipe', 'pipe'] })
    const streams = [child.stdout, child.stderr]
    let output = ''
    const end = (ok: boolean, reason = ''): void => {
      clearTimeout(deadline)
      for (const stream of streams) stream?.destroy()
      resolve({ ok, output: `${output}\n${reason}`.trim() })
    }
    const deadline = setTimeout(() => {
      child.kill('SIGKILL')
      end(false, `It did not end within ${timeoutSeconds} s.`)
    }, timeoutSeconds * 1000)
    for (const stream of streams) {
      stream?.setEncoding('utf8').on('data', (text) => {
        output += text
      })
    }
    child.on('error', (error: NodeJS.ErrnoException) =>
      end(false, error.code === 'ENOENT' ? `${command} is not installed.` : error.message),
    )
    child.on('close', (code) => end(code === 0))
  })
}

/** As `run`, but a failure throws `problem`, which names the fix, followed by the end of the program's output. */
export async function runOrFail(
  command: string,
  args: string[],
  problem: string,
  options?: RunOptions,
): Promise<string> {
  const { ok, output } = await run(command, args, options)
  if (!ok) throw new FusionError('internal', `${problem}\n${output.slice(-2000)}`.trim())
  return output
}
