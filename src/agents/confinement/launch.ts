// How a DSH is started so that its agents are confined, and the line on which its guard takes orders.
import { once } from 'node:events'
import { mkdirSync } from 'node:fs'
import { getCompileCacheDir } from 'node:module'
import { type AddressInfo, createServer, type Socket } from 'node:net'
import { join } from 'node:path'
import { isJSONRPCResponse, JSONRPCClient } from 'json-rpc-2.0'
import { FusionError } from '../../base/errors.ts'
import { jsonLines } from '../../base/lines.ts'
import { newSecret, sameSecret } from '../../base/secrets.ts'
import { replaceFile } from '../../base/write-file.ts'
import { AGENT_MARKER } from '../../contract/agents.ts'
import { type GUARD_METHODS, type GuardInput, type GuardOrder, guardOrder } from '../../contract/agents-guard.ts'
import { guardRows } from './guard-rows.ts'
import { makeTempFolder } from './temp.ts'

const LONGEST_LINE = 100_000
const FIX = 'Check your DSH config, then run `dsh-fusion doctor`.'

interface Place {
  home: string
  dshHome: string
  secrets: string[]
}

interface LaunchOptions extends Place {
  mark: number
  /** Further rows of the patch. */
  rows?: object[]
}

export interface ConfinedLaunch {
  /** They follow DSH's `--profile`. */
  args: string[]
  cwd: string
  env: NodeJS.ProcessEnv
  /** Resolves once the guard reports that every barrier is in place. It has no time limit of its own. */
  ready: Promise<void>
  /** For an open session, before each task. If it fails, the task must not be sent. */
  confine(order: GuardOrder): Promise<void>
  /** From then on the session's tools are refused. It never fails. */
  release(sessionId: string): Promise<void>
  /** For when the process has ended. */
  close(): void
}

export function hostEnvironment({ home, dshHome, secrets }: Place): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(
    ([name, value]) => !/^(DSH_FUSION_|TUNNEL_)/i.test(name) && !secrets.some((secret) => value?.includes(secret)),
  )
  return {
    // DSH boots a tenth sooner from compiled code.
    NODE_COMPILE_CACHE: getCompileCacheDir(),
    ...Object.fromEntries(inherited),
    // DSH keeps long output there, and bubblewrap shows commands no other part of the real /tmp.
    ...(process.platform === 'linux' && { TMPDIR: makeTempFolder(home) ?? undefined }),
    DSH_HOME: dshHome,
    DSH_FUSION_HOME: home,
    DSH_PERMISSION_MODE: 'read-only',
    [AGENT_MARKER]: home,
  }
}

/** DSH reads a `.env` where it starts, and a command with no agent of its own could write there. */
export function hostFolder(home: string): string {
  const folder = join(home, 'agents', 'host')
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  return folder
}

/** A port that takes one caller: the first to say `token`. DSH's command may be a script, which passes on no pipe. */
async function openLine(token: string, onLine: (line: string) => void) {
  const guard = Promise.withResolvers<Socket>()
  const sockets = new Set<Socket>()
  const hangUp = (but?: Socket): void => {
    server.close()
    for (const socket of sockets) if (socket !== but) socket.destroy()
  }
  const hear = async (socket: Socket): Promise<void> => {
    const lines = jsonLines(socket, LONGEST_LINE)
    if (!sameSecret((await lines.next()).value, token)) return
    hangUp(socket)
    guard.resolve(socket)
    for await (const line of lines) onLine(line)
  }
  const server = createServer({ noDelay: true }, (socket) => {
    const drop = (): void => void socket.destroy()
    sockets.add(socket.on('error', drop))
    hear(socket).then(drop, drop)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return { port: (server.address() as AddressInfo).port, guard: guard.promise, hangUp }
}

export async function confinedLaunch(options: LaunchOptions): Promise<ConfinedLaunch> {
  const { home, mark, rows = [] } = options
  const [cwd, env, token] = [hostFolder(home), hostEnvironment(options), newSecret()]
  const line = await openLine(token, (text) => {
    const reply = JSON.parse(text)
    if (isJSONRPCResponse(reply)) rpc.receive(reply)
  })
  const rpc = new JSONRPCClient((request) => void line.guard.then((to) => to.write(`${JSON.stringify(request)}\n`)))
  // JSON is YAML.
  const patch = join(cwd, 'guard.patch.yml')
  let ended: string | undefined
  const end = (reason: string): void => {
    ended ??= reason
    line.hangUp()
    rpc.rejectAllPendingRequests(reason)
  }
  const call = async <M extends keyof typeof GUARD_METHODS>(method: M, input: GuardInput<M>): Promise<void> => {
    if (ended) throw new Error(ended)
    await rpc.request(method, input)
  }
  try {
    const all = [...rows, ...guardRows({ mark, link: { port: line.port, token } })]
    replaceFile(patch, JSON.stringify(all, null, 2))
  } catch (error) {
    line.hangUp()
    throw error
  }
  line.guard.then((socket) => socket.on('close', () => end("dsh-fusion's guard in DSH has ended")))
  const ready = call('ready', {}).catch(({ message }) => {
    throw new FusionError('version_mismatch', `DSH cannot confine agents: ${message}.`, FIX)
  })
  return {
    args: ['--patch', patch],
    cwd,
    env,
    ready,
    confine: (order) => ready.then(() => call('confine', guardOrder.parse(order))),
    release: (sessionId) => call('release', { sessionId }).catch(() => {}),
    close: () => end('it ended'),
  }
}
