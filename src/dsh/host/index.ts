// The plugin that makes one DSH process the host of all agents. The daemon starts that process and drives it over IPC.
import { setGlobalDispatcher } from 'undici'
import { messageOf } from '../../base/errors.ts'
import { dispatcher } from '../../base/fetch.ts'
import type { Confinement, HostCall, HostConfig, HostMessage, HostMethods } from '../../contract/agents-host.ts'
import { Dsh } from './dsh.ts'
import { startReaper } from './reaper.ts'
import { Run } from './run.ts'
import { tighten } from './sandbox.ts'
import { refusal, refuseRead } from './tool-guard.ts'

export const name = 'dsh-fusion-host'

const ADAPTER = new URL('../index.js', import.meta.url)

/** Time to save conversations, and short of the time that the next host takes to boot. */
const EXIT_GRACE_MS = 800

function send(message: HostMessage): void {
  if (process.connected) process.send?.(message, () => {})
}

function methodsFor(dsh: Dsh, mark: number): HostMethods {
  const runs = new Map<string, Run>()
  const folders = new Set<string>()
  let confinement: Confinement = { hidden: [], network: false }
  dsh.guardTools((use) => refusal(use, confinement.hidden, folders))
  dsh.guardReads((path) => refuseRead(path, confinement.hidden))
  dsh.tightenSandbox((runner) => tighten(runner, confinement, mark))
  dsh.onProcess(startReaper())
  dsh.onActivity(() => {
    for (const run of runs.values()) run.wake()
  })
  dsh.onLog((sessionId, event, child) => {
    if (!child) runs.get(sessionId)?.saw(event)
    send({ type: 'log', sessionId, event, child })
  })
  let adapter: Promise<void> | undefined
  // Our model adapter is loaded when first missed. The user's own patch may load it into every profile already.
  const provide = async (provider: string): Promise<void> => {
    if (dsh.hasProvider(provider) || dsh.hasProvider('fusion')) return
    adapter ??= import(ADAPTER.href).then((plugin) => dsh.addPlugin(plugin))
    await adapter
  }
  return {
    check: (choices) => provide(choices.provider).then(() => dsh.check(choices)),
    hasKey: ({ provider }) => dsh.hasKey(provider),
    async run(order) {
      confinement = order.confinement
      if (order.permission !== 'read-only') folders.add(order.cwd)
      const run = new Run(order, send)
      runs.set(order.sessionId, run)
      return provide(order.provider)
        .then(() => run.perform(dsh))
        .finally(() => runs.delete(order.sessionId))
    },
    steer: async ({ sessionId, text }) => runs.get(sessionId)?.steer(text) ?? false,
    interrupt: async ({ sessionId }) => runs.get(sessionId)?.stop(),
  }
}

async function serve(ctx: unknown, { resolveFrom, mark }: HostConfig): Promise<void> {
  // DSH calls its models with the global `fetch`. This process is ours, so they get our rule for proxies.
  setGlobalDispatcher(await dispatcher())
  const dsh = await Dsh.connect(ctx, resolveFrom)
  const methods = methodsFor(dsh, mark)
  process.on('message', ({ id, method, input }: HostCall) => {
    methods[method](input as never).then(
      (value) => send({ type: 'reply', id, value }),
      (error) => send({ type: 'reply', id, error: messageOf(error) }),
    )
  })
  send({ type: 'ready' })
}

function leave(): void {
  process.emit('SIGTERM', 'SIGTERM')
  setTimeout(() => process.exit(), EXIT_GRACE_MS)
}

export function apply(ctx: unknown, config: HostConfig): void {
  // The channel closes when the daemon lets go of it, and when the daemon dies.
  if (process.connected) process.once('disconnect', leave)
  else leave()
  serve(ctx, config).catch((error) => send({ type: 'unsupported', reason: messageOf(error) }))
}
