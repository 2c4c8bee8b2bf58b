// Runs the built daemon in a state folder of its own. For tests, the demo, benchmarks and stress runs.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { PACKAGE_ROOT } from '../../src/base/package-info.ts'
import { configFile, type DaemonAddress, routesFile } from '../../src/config/state-folder.ts'
import { callDaemon, findDaemon } from '../../src/contract/control-client.ts'
import { DAEMON_FLAGS } from '../../src/daemon/supervisor.ts'
import { LEAN_MALLOC } from '../../src/daemon/supervisor-link.ts'

export const BIN: string = join(PACKAGE_ROOT, 'bin', 'dsh-fusion.mjs')

export interface Secrets {
  ownerPassword: string
  staticToken: string
  bindingKey: string
}

/** A state folder whose daemon takes free ports. Each of `routes` overrides fields of the default route. */
export function writeHome(
  home: string,
  { bindingKey, ...secrets }: Secrets,
  config: object = {},
  routes: object[] = [{}],
): string {
  const write = (path: string, value: object): void =>
    writeFileSync(path, JSON.stringify(value, null, 2), { mode: 0o600 })
  mkdirSync(home, { recursive: true, mode: 0o700 })
  write(configFile(home), { ...secrets, port: 0, controlPort: 0, notifications: false, ...config })
  write(routesFile(home), {
    routes: routes.map((route) => ({ modelId: 'chatgpt', reasoningEffort: 'high', bindingKey, ...route })),
  })
  return home
}

export interface ServingDaemon extends DaemonAddress {
  home: string
  url: string
  controlUrl: string
  control<Reply>(method: string, path: string, body?: unknown): Promise<Reply>
  /** The end of what it has printed. */
  output(): string
  clearOutput(): void
  stop(signal?: NodeJS.Signals): Promise<void>
}

export function spawnDaemon(
  home: string,
  env: object = {},
): Pick<ServingDaemon, 'stop'> & { serving: Promise<ServingDaemon> } {
  const child = spawn(process.execPath, [...DAEMON_FLAGS, BIN, 'serve'], {
    env: { GLIBC_TUNABLES: LEAN_MALLOC, ...process.env, DSH_FUSION_HOME: home, ...env },
  })
  const exited = once(child, 'exit')
  async function stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    child.kill(signal)
    await exited
  }
  let output = ''
  let isServing = false
  const ready = new Promise<void>((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (chunk) => {
        output = (output.length > 2_000_000 ? output.slice(-1_000_000) : output) + chunk
        isServing ||= output.includes('serving')
        if (isServing) resolve()
      })
    }
    exited.then(() => reject(new Error(`The daemon ended:\n${output}`)))
  })
  const serving = ready.then((): ServingDaemon => {
    const address = findDaemon(home)
    return {
      home,
      stop,
      ...address,
      url: `http://127.0.0.1:${address.port}`,
      controlUrl: `http://127.0.0.1:${address.controlPort}`,
      // Tests also send what the table would not allow.
      control: (method, path, body) =>
        callDaemon(`${method} ${path}` as never, { input: body, home } as never) as never,
      output: () => output,
      clearOutput() {
        output = ''
      },
    }
  })
  return { stop, serving }
}
