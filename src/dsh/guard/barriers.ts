// Where our barriers attach to DSH: its hooks for tools, and the three services that it lets a plugin provide.
// What they refuse is in tool-guard.ts and sandbox.ts.
import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import { attempt } from '../../base/attempt.ts'
import type { Seam } from '../../contract/agents-guard.ts'
import { layersOf } from '../../contract/copy-view.ts'
import { isPlaceholder } from '../../contract/placeholders.ts'
import {
  type Agent,
  type ConfinedCommand,
  type Context,
  type FolderEntry,
  type ProcessHandle,
  type SandboxPolicy,
  type Services,
  type Session,
  type SpawnSpec,
  service,
  type ToolCall,
} from '../services.ts'
import { type Around, type ServiceCall, standBefore } from './behind.ts'
import { replacesTmp, startingIn } from './bubblewrap.ts'
import { inCopy } from './copy-paths.ts'
import type { Holders } from './holders.ts'
import { isBelowWhiteout, isPolicy, isTarget, resolveAs, throughHolder, withTypes } from './layered-files.ts'
import { NO_RUN, type Orders } from './orders.ts'
import { inOwnTemp } from './private-tmp.ts'
import { startReaper } from './reaper.ts'
import { tighten } from './sandbox.ts'
import { PATH_ARGUMENTS, refusal, refuseChange, refuseRead, type ToolUse, usesFiles } from './tool-guard.ts'

export interface State {
  orders: Orders
  holders: Holders
  mark: number
  /** Whether commands have a /tmp of their own. Unknown until a file tool first needs it. */
  privateTmp?: boolean
}

/** For a method that is synchronous in DSH 0.1 and returns a promise in 0.2. The result is of the same kind. */
function then<Value>(value: Value | Promise<Value>, next: (value: Value) => unknown): unknown {
  return value instanceof Promise ? value.then(next) : next(value)
}

/**
 * Where a session's relative paths start. From 0.2 an agent chooses that for its subagent, and the sandbox's root need
 * not follow. DSH returns to the original folder once the chosen one is gone.
 */
function folderOf(ctx: Context, session: Session, reach: (path: string) => string): string {
  const chosen = ctx.get('workingDirectory')?.get(session)
  return chosen && attempt(() => statSync(reach(chosen)).isDirectory()) ? chosen : session.header.cwd
}

/** DSH 0.1 takes one call and 0.2 a batch of them, and each ignores the other's fields. */
async function callAgain(ctx: Context, call: ToolCall, args: ToolUse['args']): Promise<unknown> {
  const { callId, name, agent, signal, toolSet, toolStep } = call
  const batch = { calls: [{ type: 'tool-call', id: callId, name, arguments: JSON.stringify(args) }], toolSet, toolStep }
  const outcome = await service(ctx, 'tools').execute({ callId, name, agent, signal, arguments: args, ...batch })
  return outcome.results?.[0]?.result ?? outcome
}

/** A file tool's arguments with the real places of what its commands see, or undefined if it has those already. */
function relocated(use: ToolUse, { orders, holders }: State): ToolUse['args'] | undefined {
  const { order, cwd, args, privateTmp } = use
  const { temp } = order.confinement
  const moved = (usesFiles(use) ? PATH_ARGUMENTS : []).flatMap((key) => {
    const given = args[key]
    if (typeof given !== 'string') return []
    const inProject = inCopy(order, holders, cwd, given)
    const place = (privateTmp && temp && inOwnTemp(use, inProject ?? given, temp, orders.folders)) || inProject
    return place ? [[key, place]] : []
  })
  return moved.length > 0 ? { ...args, ...Object.fromEntries(moved) } : undefined
}

function guardTools(ctx: Context, state: State): void {
  const { orders } = state
  const policyOf = (agent: Agent): SandboxPolicy => service(ctx, 'sandboxPolicy').resolve({ session: agent.session })
  /** The call as it will run, and whether its paths were moved for that. */
  const read = ({ name, arguments: args, agent }: ToolCall): { use: ToolUse; moved: boolean } | undefined => {
    const order = orders.of(agent?.session.id)
    if (!agent || !order) return undefined
    const { mode } = policyOf(agent)
    const privateTmp = mode === 'workspace-write' && state.privateTmp
    const cwd = folderOf(ctx, agent.session, (path) => state.holders.reach(order, path))
    const use = { name, args: args ?? {}, order, cwd, permission: mode, privateTmp }
    const movedArgs = relocated(use, state)
    return { use: { ...use, args: movedArgs ?? use.args }, moved: Boolean(movedArgs) }
  }
  // Finds out whether commands have a /tmp of their own. That is slow, since DSH has to try its sandboxes, so it is
  // done once, when a file tool first needs to know.
  ctx.on('tools/pre-execute', async (call, next) => {
    const { agent } = call
    const use = state.privateTmp === undefined ? read(call)?.use : undefined
    if (agent && use?.permission === 'workspace-write' && usesFiles(use)) {
      const confine = async (): Promise<ConfinedCommand> => service(ctx, 'sandbox').confine(['true'], policyOf(agent))
      state.privateTmp = await confine().then(
        ({ argv }) => replacesTmp(argv),
        () => undefined,
      )
    }
    return next()
  })
  service(ctx, 'tools').guard((call) => {
    const found = read(call)
    return found ? refusal(found.use, orders.folders) : NO_RUN
  })
  // A hook may not change a call's arguments, but it may answer with the result of another call.
  ctx.on('tools/execute', (call, next) => {
    const found = read(call)
    return found?.moved ? callAgain(ctx, call, found.use.args) : next()
  })
}

/**
 * Rejects with DSH's own `FsError`. After any other error, a patch does not tell which of its files it had changed.
 * We import nothing of DSH, so the class comes from the error that an empty path gets.
 */
async function refuseFile(provider: Services['fs'], reason: string): Promise<never> {
  const sample: unknown = await provider.resolve('').catch((error) => error)
  const FsError = (sample instanceof Error ? sample.constructor : Error) as new (text: string, code: string) => Error
  throw new FsError(reason, 'FS_PERMISSION_DENIED')
}

/** DSH also reads with no tool call, as for an AGENTS.md that is a link, and a patch names its files in its text. */
function aroundFiles(state: State, ctx: Context): Around<'fs'> {
  const { orders, holders } = state
  return (call) => {
    const { provider, method, args, proceed } = call
    const reader = ctx.get('agents')?.currentInitiator?.()?.session.id
    if (method === 'resolve') {
      const [given, options, ...rest] = args as [string, { cwd?: string } | undefined]
      const cwd = options?.cwd ?? process.cwd()
      const order = orders.of(reader) ?? orders.withCopyAt(cwd)
      const place = order && attempt(() => inCopy(order, holders, cwd, given))
      const path = resolve(cwd, place || given)
      const copy = order?.confinement.copy
      // DSH would take the mark of a removed folder for a file, and so refuse to make that folder again.
      if (copy && isBelowWhiteout(copy, path)) return resolveAs(provider, copy.path, path)
      return proceed(place || given, options, ...rest)
    }
    const paths = (): string[] => args.filter(isTarget).map((target) => provider.processPath(target))
    // DSH takes the nearest `.git` for the top of the project, and would drop the AGENTS.md above a placeholder.
    if (method === 'stat' && paths().some(isPlaceholder)) return Promise.resolve(undefined)
    // Each method that changes a file is given the session's policy.
    const policy = args.find(isPolicy)
    const refuse = (path: string): string | undefined => {
      if (!policy) return refuseRead(path, orders.hiddenFrom(reader), orders.of(reader))
      const order = orders.of(policy.sessionId)
      return order ? refuseChange({ order, privateTmp: state.privateTmp }, path, orders.folders) : NO_RUN
    }
    const reason = (policy || /^(read|stream)/.test(method)) && paths().map(refuse).find(Boolean)
    if (reason) return refuseFile(provider, reason)
    const usesDisk = policy || /^(stat|list|read|stream|write|edit)/.test(method)
    const answer = proceed(...(usesDisk ? throughHolder(call, state) : args))
    return method === 'listDir' ? withTypes(answer as Promise<FolderEntry[]>, provider, state) : answer
  }
}

function aroundSandbox(state: State): Around<'sandbox'> {
  return ({ provider, method, args, proceed }) => {
    if (method !== 'confine') return proceed(...args)
    const [command, { additionalWritableRoots: _, ...policy }, ...rest] = args as Parameters<typeof provider.confine>
    const order = state.orders.of(policy.sessionId)
    if (!order) throw new Error(NO_RUN)
    // From 0.2 DSH opens whichever folder a session works in, and an agent may choose that for a subagent.
    return then(provider.confine(command, { ...policy, workspaceRoot: order.cwd }, ...rest), (confined) => {
      const program = tighten(confined.argv.slice(0, -command.length - 1), order, state)
      return { ...confined, argv: [...program, '--', ...command] }
    })
  }
}

/** Has a process start where it sees what the agent's commands see. */
function positioned(spec: SpawnSpec, { orders, holders }: State): SpawnSpec {
  const order = orders.of(spec.env?.DSH_SESSION_ID) ?? orders.withCopyAt(spec.cwd ?? '/')
  if (!order || !spec.cwd) return spec
  const argv = startingIn(spec.argv, resolve(spec.cwd), order)
  if (argv) return { ...spec, argv, cwd: '/' }
  // DSH's search program runs in no sandbox, and would find a copy's layers empty.
  const { copy } = order.confinement
  const holder = copy && layersOf(copy.path).length > 0 && holders.of(order)
  if (!holder) return spec
  return { ...spec, cwd: '/', argv: [...holder.enter, '/bin/sh', '-c', 'cd "$0" && exec "$@"', spec.cwd, ...spec.argv] }
}

/** Starts a command with its run's variables, and without those of this process, which DSH would pass on. */
function spawnWithVariables({ method, proceed }: ServiceCall<'subprocess'>, spec: SpawnSpec, orders: Orders): unknown {
  const sessionId = spec.env?.DSH_SESSION_ID
  if (!sessionId) return proceed(spec)
  const ours = process.env
  // The Desktop app's sandbox on Windows starts the app's own program, which without this would open a window.
  const { ELECTRON_RUN_AS_NODE } = ours
  const asNode = ELECTRON_RUN_AS_NODE ? { ELECTRON_RUN_AS_NODE } : {}
  const env = { ...asNode, ...orders.of(sessionId)?.confinement.variables, ...spec.env }
  const unset = Object.fromEntries(Object.keys(ours).map((name) => [name, undefined]))
  // A terminal would get the word "undefined" for each unset variable, so for one DSH is shown none to pass on.
  const inTerminal = method === 'spawnTerminal'
  try {
    if (inTerminal) process.env = env
    return proceed({ ...spec, env: inTerminal ? env : { ...unset, ...env } })
  } finally {
    process.env = ours
  }
}

function aroundProcesses(state: State): Around<'subprocess'> {
  const reap = startReaper()
  const watch = (child: ProcessHandle): ProcessHandle => {
    const gone = (): Promise<unknown> => child.done.then(() => child.waitForExit?.())
    if (child.pid && child.pid > 1) reap(child.pid, gone())
    return child
  }
  return (call) => {
    if (!call.method.startsWith('spawn')) return call.proceed(...call.args)
    const spec = positioned(call.args[0] as SpawnSpec, state)
    return then(spawnWithVariables(call, spec, state.orders) as ProcessHandle | Promise<ProcessHandle>, watch)
  }
}

/** They hold for every session of this DSH, and one that works for no order can do nothing. */
export function raiseBarriers(ctx: Context, seam: Seam, state: State): void {
  if (seam === 'tools') guardTools(ctx, state)
  else if (seam === 'fs') standBefore(ctx, seam, aroundFiles(state, ctx))
  else if (seam === 'sandbox') standBefore(ctx, seam, aroundSandbox(state))
  else standBefore(ctx, seam, aroundProcesses(state))
}
