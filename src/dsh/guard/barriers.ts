// Where our barriers attach to DSH: its hooks for tools, and the three services that it lets a plugin provide.
// What they refuse is in tool-guard.ts and sandbox.ts.
import { statSync } from 'node:fs'
import { attempt } from '../../base/attempt.ts'
import type { Seam } from '../../contract/agents-guard.ts'
import { isPlaceholder } from '../../contract/placeholders.ts'
import type { Untyped } from '../services.ts'
import { type Around, standBefore } from './behind.ts'
import { NO_RUN, type Orders } from './orders.ts'
import { inOwnTemp } from './private-tmp.ts'
import { startReaper } from './reaper.ts'
import { replacesTmp, tighten } from './sandbox.ts'
import { refusal, refuseChange, refuseRead, type ToolUse, usesFiles } from './tool-guard.ts'

export interface State {
  orders: Orders
  mark: number
  /** Whether commands have a /tmp of their own. Unknown until a file tool first needs it. */
  privateTmp?: boolean
}

const then = (value: Untyped, next: (value: Untyped) => unknown): unknown =>
  value instanceof Promise ? value.then(next) : next(value)

/**
 * Where a session's relative paths start. From 0.2 an agent chooses that for its subagent, and the sandbox's root need
 * not follow. DSH returns to the original folder once the chosen one is gone.
 */
function folderOf(ctx: Untyped, session: Untyped): string {
  const chosen = ctx.get('workingDirectory')?.get(session)
  return attempt(() => statSync(chosen).isDirectory()) ? chosen : session.header.cwd
}

/** DSH 0.1 takes one call and 0.2 a batch of them, and each ignores the other's fields. */
async function callAgain(ctx: Untyped, call: Untyped, args: ToolUse['args']): Promise<unknown> {
  const { callId, name, agent, signal, toolSet, toolStep } = call
  const batch = { calls: [{ type: 'tool-call', id: callId, name, arguments: JSON.stringify(args) }], toolSet, toolStep }
  const outcome = await ctx.tools.execute({ callId, name, agent, signal, arguments: args, ...batch })
  return outcome.results?.[0].result ?? outcome
}

function guardTools(ctx: Untyped, state: State): void {
  const { orders } = state
  const policyOf = (agent: Untyped): Untyped => ctx.get('sandboxPolicy').resolve({ session: agent.session })
  /** The call as it will run, and whether its paths were moved for that. */
  const read = ({ name, arguments: args, agent }: Untyped): { use: ToolUse; moved: boolean } | undefined => {
    const order = orders.of(agent?.session.id)
    if (!order) return undefined
    const { mode } = policyOf(agent)
    const { temp } = order.confinement
    const privateTmp = mode === 'workspace-write' && state.privateTmp
    const use = { name, args: args ?? {}, order, cwd: folderOf(ctx, agent.session), permission: mode, privateTmp }
    const movedArgs = privateTmp && temp ? inOwnTemp(use, temp, orders.folders) : undefined
    return { use: { ...use, args: movedArgs ?? use.args }, moved: Boolean(movedArgs) }
  }
  // Asked once, and only for a file tool, since DSH has to try its sandboxes to answer.
  ctx.on('tools/pre-execute', async (call: Untyped, next: () => unknown) => {
    const use = state.privateTmp === undefined ? read(call)?.use : undefined
    if (use?.permission === 'workspace-write' && usesFiles(use)) {
      const confine = async (): Promise<Untyped> => ctx.get('sandbox').confine(['true'], policyOf(call.agent))
      state.privateTmp = await confine().then(
        ({ argv }) => replacesTmp(argv),
        () => undefined,
      )
    }
    return next()
  })
  ctx.tools.guard((call: Untyped) => {
    const found = read(call)
    return found ? refusal(found.use, orders.folders) : NO_RUN
  })
  // A hook may not change a call's arguments, but it may answer with the result of another call.
  ctx.on('tools/execute', (call: Untyped, next: () => unknown) => {
    const found = read(call)
    return found?.moved ? callAgain(ctx, call, found.use.args) : next()
  })
}

/** DSH also reads with no tool call, as for an AGENTS.md that is a link, and a patch names its files in its text. */
function aroundFiles(state: State, ctx: Untyped): Around {
  const { orders } = state
  return (provider, method, args) => {
    const paths = (): string[] => args.filter((arg) => arg?.targetKey).map((target) => provider.processPath(target))
    // DSH takes the nearest `.git` for the top of the project, and would drop the AGENTS.md above a placeholder.
    if (method === 'stat' && paths().some(isPlaceholder)) return Promise.resolve(undefined)
    // Each method that changes a file is given the session's policy.
    const policy = args.find((arg) => arg?.workspaceRoot && arg.sessionId)
    const refuse = (path: string): string | undefined => {
      if (!policy) return refuseRead(path, orders.hiddenFrom(ctx.get('agents')?.currentInitiator?.()?.session.id))
      const order = orders.of(policy.sessionId)
      return order ? refuseChange({ order, privateTmp: state.privateTmp }, path, orders.folders) : NO_RUN
    }
    const reason = (policy || /^(read|stream)/.test(method)) && paths().map(refuse).find(Boolean)
    return reason ? Promise.reject(new Error(reason)) : provider[method](...args)
  }
}

function aroundSandbox({ orders, mark }: State): Around {
  return (provider, method, args) => {
    if (method !== 'confine') return provider[method](...args)
    const [command, { additionalWritableRoots: _, ...policy }, ...rest] = args
    const order = orders.of(policy.sessionId)
    if (!order) throw new Error(NO_RUN)
    // From 0.2 DSH opens whichever folder a session works in, and an agent may choose that for a subagent.
    return then(provider.confine(command, { ...policy, workspaceRoot: order.cwd }, ...rest), (confined) => {
      const program = tighten(confined.argv.slice(0, -command.length - 1), order.confinement, mark)
      return { ...confined, argv: [...program, '--', ...command] }
    })
  }
}

/** Starts a command with its run's variables, and without those of this process, which DSH would pass on. */
function spawnWithVariables(provider: Untyped, method: string, spec: Untyped, orders: Orders): Untyped {
  const sessionId = spec.env?.DSH_SESSION_ID
  if (!sessionId) return provider[method](spec)
  const ours = process.env
  const env = { ...orders.of(sessionId)?.confinement.variables, ...spec.env }
  const unset = Object.fromEntries(Object.keys(ours).map((name) => [name, undefined]))
  // A terminal would get the word "undefined" for each of those, so there DSH is shown none to pass on.
  const inTerminal = method === 'spawnTerminal'
  try {
    if (inTerminal) process.env = env
    return provider[method]({ ...spec, env: inTerminal ? env : { ...unset, ...env } })
  } finally {
    process.env = ours
  }
}

function aroundProcesses({ orders }: State): Around {
  const reap = startReaper()
  const watch = (child: Untyped): Untyped => {
    const gone = (): Promise<unknown> => child.done.then(() => child.waitForExit?.())
    if (child.pid > 1) reap(child.pid, gone())
    return child
  }
  return (provider, method, args) =>
    method.startsWith('spawn')
      ? then(spawnWithVariables(provider, method, args[0], orders), watch)
      : provider[method](...args)
}

const AROUND = { fs: aroundFiles, sandbox: aroundSandbox, subprocess: aroundProcesses }

/** They hold for every session of this DSH, and one that works for no order can do nothing. */
export function raiseBarriers(ctx: Untyped, seam: Seam, state: State): void {
  if (seam === 'tools') guardTools(ctx, state)
  else standBefore(ctx, seam, AROUND[seam](state, ctx))
}
