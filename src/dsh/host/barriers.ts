// Where our barriers attach to DSH. What they refuse is in tool-guard.ts and sandbox.ts.
import { attempt } from '../../base/attempt.ts'
import type { RunOrder } from '../../contract/agents-host.ts'
import { isPlaceholder } from '../../contract/placeholders.ts'
import { type Dsh, type Untyped, wrap } from './dsh.ts'
import { inOwnTemp } from './private-tmp.ts'
import { startReaper } from './reaper.ts'
import { replacesTmp, tighten } from './sandbox.ts'
import { refusal, refuseRead, type ToolUse, usesFiles } from './tool-guard.ts'

const NO_RUN = 'This belongs to no task that dsh-fusion is running.'

/** The order of the run that a session, perhaps a subagent's, works for. */
type OrderOf = (sessionId: string | undefined) => RunOrder | undefined

const then = (value: Untyped, next: (value: Untyped) => unknown): unknown =>
  value instanceof Promise ? value.then(next) : next(value)

/** Uses only DSH's public hooks for tools. `folders` are those of all agents. */
function guardTools(dsh: Dsh, orderOf: OrderOf, folders: Set<string>): void {
  let privateTmp: boolean | undefined
  /** The call as it will run, and whether its paths were moved for that. */
  const read = ({ name, arguments: args, agent }: Untyped): { use: ToolUse; moved: boolean } | undefined => {
    const confinement = orderOf(agent?.session.id)?.confinement
    if (!confinement) return undefined
    const policy = dsh.sandboxPolicy.resolve({ session: agent.session })
    const use = { name, args: args ?? {}, cwd: agent.session.header.cwd, permission: policy.mode, confinement }
    if (policy.mode !== 'workspace-write' || !confinement.temp) return { use, moved: false }
    // Asked once, and only for a file tool, since DSH has to try its sandboxes to answer.
    if (usesFiles(use)) privateTmp ??= attempt(() => replacesTmp(dsh.sandbox.confine(['true'], policy).argv))
    const own = privateTmp ? inOwnTemp(use, confinement.temp, folders) : undefined
    return { use: { ...use, args: own ?? use.args, privateTmp }, moved: Boolean(own) }
  }
  dsh.tools.guard((call: Untyped) => {
    const found = read(call)
    return found ? refusal(found.use, folders) : NO_RUN
  })
  // A hook may not change a call's arguments, but it may answer with the result of another call.
  dsh.ctx.on('tools/execute', (call: Untyped, next: () => unknown) => {
    const found = read(call)
    const { callId, name, agent, signal } = call
    return found?.moved ? dsh.tools.execute({ callId, name, agent, signal, arguments: found.use.args }) : next()
  })
}

/** Starts a command with its run's variables, and without those of this process, which DSH would pass on. */
function spawnWithVariables(method: string, spawn: () => Untyped, args: Untyped[], orderOf: OrderOf): Untyped {
  const sessionId = args[0].env?.DSH_SESSION_ID
  if (!sessionId) return spawn()
  const ours = process.env
  const env = { ...orderOf(sessionId)?.confinement.variables, ...args[0].env }
  const unset = Object.fromEntries(Object.keys(ours).map((name) => [name, undefined]))
  // A terminal would get the word "undefined" for each of those, so there DSH is shown none to pass on.
  const inTerminal = method === 'spawnTerminal'
  args[0] = { ...args[0], env: inTerminal ? env : { ...unset, ...env } }
  try {
    if (inTerminal) process.env = env
    return spawn()
  } finally {
    process.env = ours
  }
}

/** They hold for every agent, subagents included. Call the returned function before each run. */
export function raiseBarriers(dsh: Dsh, mark: number, orderOf: OrderOf): (order: RunOrder) => void {
  const folders = new Set<string>()
  let hidden: string[] = []
  guardTools(dsh, orderOf, folders)
  // DSH also reads files with no tool call, such as an AGENTS.md, which may be a link.
  for (const method of ['readText', 'streamText', 'readBytes']) {
    wrap(dsh.fs, method, async (original, [target]) => {
      const reason = refuseRead(dsh.fs.processPath(target), hidden)
      if (reason) throw new Error(reason)
      return original()
    })
  }
  // DSH takes the nearest `.git` for the top of the project, and would drop the AGENTS.md above a placeholder.
  wrap(dsh.fs, 'stat', async (original, [target]) =>
    isPlaceholder(dsh.fs.processPath(target)) ? undefined : original(),
  )
  wrap(dsh.sandbox, 'confine', (original, [command, policy]) =>
    then(original(), (confined) => {
      const order = orderOf(policy.sessionId)
      if (!order) throw new Error(NO_RUN)
      const program = tighten(confined.argv.slice(0, -command.length - 1), order.confinement, mark)
      return { ...confined, argv: [...program, '--', ...command] }
    }),
  )
  const reap = startReaper()
  const watch = (child: Untyped): Untyped => {
    const gone = (): Promise<unknown> => child.done.then(() => child.waitForExit?.())
    if (child.pid > 1) reap(child.pid, gone())
    return child
  }
  for (const method of ['spawn', 'spawnTerminal']) {
    wrap(dsh.subprocess, method, (original, args) => then(spawnWithVariables(method, original, args, orderOf), watch))
  }
  return (order) => {
    hidden = order.confinement.hidden
    if (order.permission !== 'read-only') folders.add(order.cwd)
  }
}
