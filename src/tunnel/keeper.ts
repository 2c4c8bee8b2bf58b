// Runs the tunnel program, and ends it when stdin closes. The daemon holds the other end, so even one that is killed
// leaves no tunnel open to whatever takes its port next.
import { spawn } from 'cross-spawn'

const KILL_AFTER_MS = 2000

const [command = '', ...args] = process.argv.slice(2)
const child = spawn(command, args, { stdio: ['ignore', 'inherit', 'inherit'], windowsHide: true })
child.on('error', (error) => {
  console.error(error.message)
  process.exit(1)
})
child.on('exit', (code) => process.exit(code ?? 1))

function end(): void {
  child.kill()
  setTimeout(() => child.kill('SIGKILL'), KILL_AFTER_MS)
}
process.stdin.on('close', end).resume()
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, end)
