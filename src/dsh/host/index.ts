// The plugin that makes one DSH process the host of all agents. The daemon starts that process and drives it over IPC.
import { createJSONRPCErrorResponse, isJSONRPCRequest, type JSONRPCResponse, JSONRPCServer } from 'json-rpc-2.0'
import { adviceOf, messageOf } from '../../base/errors.ts'
import { dispatcher } from '../../base/fetch.ts'
import { namesProxy } from '../../base/proxy.ts'
import { HOST_METHODS, type HostCalls, type HostConfig, type HostMessage } from '../../contract/agents-host.ts'
import { checkChoices, hasKey, providerLoader } from './choices.ts'
import { connect, type Dsh } from './dsh.ts'
import { Run } from './run.ts'
import { Sessions } from './sessions.ts'

export const name = 'dsh-fusion-host'

/** Time to save sessions, and short of the time that the next host takes to boot. */
const EXIT_GRACE_MS = 800

type Methods = { [M in keyof HostCalls]: (input: HostCalls[M]['input']) => Promise<HostCalls[M]['output']> }

function send(message: HostMessage | JSONRPCResponse | null): void {
  if (message && process.connected) process.send?.(message, () => {})
}

function methodsFor(dsh: Dsh): Methods {
  const runs = new Map<string, Run>()
  const sessions = new Sessions(dsh)
  const load = providerLoader(dsh)
  sessions.onActivity(() => {
    for (const run of runs.values()) run.wake()
  })
  sessions.beforeStep((sessionId) => runs.get(sessionId)?.step() ?? true)
  sessions.onLog((sessionId, event, child) => {
    if (!child) runs.get(sessionId)?.saw(event)
    send({ type: 'log', sessionId, event, child })
  })
  return {
    check: (choices) => load(choices.provider).then(() => checkChoices(dsh, choices)),
    hasKey: ({ provider }) => hasKey(dsh, provider),
    async run(order) {
      const run = new Run(order, send)
      runs.set(order.sessionId, run)
      return load(order.provider)
        .then(() => run.perform(sessions))
        .finally(() => runs.delete(order.sessionId))
    },
    steer: async ({ sessionId, text }) => runs.get(sessionId)?.steer(text) ?? false,
    interrupt: async ({ sessionId }) => runs.get(sessionId)?.stop() ?? null,
  }
}

async function serve(ctx: unknown, { resolveFrom }: HostConfig): Promise<void> {
  // DSH calls its models with the global `fetch`. This process is ours, so they get our rule for proxies.
  if (namesProxy(process.env)) (await import('undici')).setGlobalDispatcher(await dispatcher())
  const methods = methodsFor(await connect(ctx, resolveFrom))
  const server = new JSONRPCServer({ errorListener() {} })
  server.mapErrorToJSONRPCErrorResponse = (id, error) => {
    const { problem, fix } = adviceOf(error)
    return createJSONRPCErrorResponse(id, 1, problem, fix)
  }
  for (const [method, { input }] of Object.entries(HOST_METHODS)) {
    server.addMethod(method, (params) => methods[method as keyof Methods](input.parse(params) as never))
  }
  process.on('message', (call) => isJSONRPCRequest(call) && server.receive(call).then(send))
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
