// Where our barriers attach to DSH. What they refuse is in tool-guard.ts and sandbox.ts.
import type { Confinement, RunOrder } from '../../contract/agents-host.ts'
import { type Dsh, type Untyped, wrap } from './dsh.ts'
import { startReaper } from './reaper.ts'
import { tighten } from './sandbox.ts'
import { refusal, refuseRead } from './tool-guard.ts'

const then = (value: Untyped, next: (value: Untyped) => unknown): unknown =>
  value instanceof Promise ? value.then(next) : next(value)

/** They hold for every agent, subagents included. Call the returned function before each run. */
export function raiseBarriers(dsh: Dsh, mark: number): (order: RunOrder) => void {
  const folders = new Set<string>()
  let confinement: Confinement = { hidden: [], network: false }
  dsh.tools.guard(({ name, arguments: args, agent }: Untyped) => {
    const { mode } = dsh.sandboxPolicy.resolve({ session: agent?.session })
    const cwd = agent?.session.header.cwd ?? process.cwd()
    return refusal({ name, args: args ?? {}, cwd, permission: mode }, confinement.hidden, folders)
  })
  // DSH also reads files with no tool call, such as an AGENTS.md, which may be a link.
  for (const method of ['readText', 'streamText', 'readBytes']) {
    wrap(dsh.fs, method, async (original, [target]) => {
      const reason = refuseRead(dsh.fs.processPath(target), confinement.hidden)
      if (reason) throw new Error(reason)
      return original()
    })
  }
  wrap(dsh.sandbox, 'confine', (original, [command]) =>
    then(original(), (confined) => {
      const program = tighten(confined.argv.slice(0, -command.length - 1), confinement, mark)
      return { ...confined, argv: [...program, '--', ...command] }
    }),
  )
  const reap = startReaper()
  const watch = (child: Untyped): Untyped => {
    const gone = (): Promise<unknown> => child.done.then(() => child.waitForExit?.())
    if (child.pid > 1) reap(child.pid, gone())
    return child
  }
  for (const method of ['spawn', 'spawnTerminal']) wrap(dsh.subprocess, method, (original) => then(original(), watch))
  return (order) => {
    confinement = order.confinement
    if (order.permission !== 'read-only') folders.add(order.cwd)
  }
}
