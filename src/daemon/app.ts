import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import Fastify, { type FastifyInstance } from 'fastify'
import type { Logger } from 'pino'
import { type Clock, systemClock } from '../base/clock.ts'
import { adviceOf, FusionError, messageOf } from '../base/errors.ts'
import { VERSION } from '../base/package-info.ts'
import { newSecret } from '../base/secrets.ts'
import { addressFile, configFile, type DaemonAddress } from '../config/state-folder.ts'
import { CONTROL_PROTOCOL } from '../contract/control-client.ts'
import type { Status } from '../contract/status.ts'
import { Journal } from '../journal/journal.ts'
import { AddressFile } from './address-file.ts'
import { createControlApp } from './control-listener.ts'
import type { Daemon } from './daemon.ts'
import { LISTENER_OPTIONS } from './listener-options.ts'
import { wireAccess } from './parts/access.ts'
import { wireAgents } from './parts/agents.ts'
import { wireDashboard } from './parts/dashboard.ts'
import { wireGateway } from './parts/gateway.ts'
import { wireHealth } from './parts/health.ts'
import { wireSettings } from './parts/settings.ts'
import { Settings } from './settings.ts'
import { findSupervisor } from './supervisor-link.ts'

export interface RunningDaemon extends Daemon {
  address: DaemonAddress
  /** Gives the reason once `POST /v1/stop` has been answered or the journal is gone. Closing is up to the caller. */
  stopRequested: Promise<string>
  close(): Promise<void>
}

async function listen({ home, settings }: Daemon, app: FastifyInstance, key: 'port' | 'controlPort'): Promise<number> {
  const port = settings.config[key]
  await app.ready()
  await app.listen({ host: '127.0.0.1', port }).catch((cause: NodeJS.ErrnoException) => {
    const fix = `set another "${key}" in ${configFile(home)}`
    const message =
      cause.code === 'EADDRINUSE'
        ? `Port ${port} is already in use, perhaps by the daemon of another state folder. End that program, or ${fix}.`
        : `Port ${port} cannot be opened (${messageOf(cause)}). To go on, ${fix}.`
    throw new FusionError('conflict', message, { cause })
  })
  return (app.server.address() as AddressInfo).port
}

async function wire(daemon: Daemon): Promise<void> {
  wireSettings(daemon)
  wireHealth(daemon)
  const access = await wireAccess(daemon)
  const gateway = wireGateway(daemon, access.guard)
  const agents = await wireAgents(daemon)
  await wireDashboard(daemon, gateway, agents, access)
}

async function open(daemon: Daemon, controlToken: string): Promise<DaemonAddress> {
  const port = await listen(daemon, daemon.publicApp, 'port')
  const controlPort = await listen(daemon, daemon.controlApp, 'controlPort')
  const address = { pid: process.pid, port, controlPort, controlToken, version: VERSION, protocol: CONTROL_PROTOCOL }
  const startedAt = daemon.clock.now()
  daemon.reporters.push(() => ({ version: VERSION, pid: process.pid, startedAt, port, controlPort }))
  for (const run of daemon.onListening) await run(address)
  return address
}

/** One step that fails must not leave the others' ports, children or lock held. */
async function shutDown({ log, journal, publicApp, controlApp, onClose }: Daemon, file: AddressFile): Promise<void> {
  const closeListeners = (): Promise<unknown> => Promise.all([publicApp.close(), controlApp.close()])
  // The address goes at the end, as `dsh-fusion stop` waits for that, but while the journal's lock still makes it ours.
  for (const step of [closeListeners, ...onClose.toReversed(), () => file.withdraw(), () => journal.close()]) {
    try {
      await step()
    } catch (err) {
      log.error({ err }, 'a part failed to close')
    }
  }
}

/** Resolves once the daemon serves. If it cannot, whatever it had opened is closed again. */
export async function startDaemon(home: string, log: Logger, clock: Clock = systemClock): Promise<RunningDaemon> {
  const settings = new Settings(home)
  const controlToken = newSecret()
  const supervisor = findSupervisor(home)
  const daemon: Daemon = {
    home,
    settings,
    log,
    clock,
    journal: new Journal(join(home, 'journal.sqlite')),
    publicApp: Fastify(LISTENER_OPTIONS),
    controlApp: createControlApp(controlToken, log),
    secrets: [
      () => [controlToken, settings.config.ownerPassword, settings.config.staticToken],
      () => settings.routes.map((route) => route.bindingKey),
      () => (supervisor ? [supervisor.token] : []),
    ],
    reporters: [],
    onListening: [],
    onClose: [],
    status() {
      const parts = daemon.reporters.map((report) => report())
      const problems = [...new Set(parts.flatMap((part) => part.problems ?? []))]
      return Object.assign({}, ...parts, { problems, advice: problems.map(adviceOf) }) as Status
    },
  }
  const stop = Promise.withResolvers<string>()
  daemon.controlApp.get('/v1/status', () => daemon.status())
  daemon.controlApp.post('/v1/stop', { onResponse: async () => stop.resolve('dsh-fusion stop') }, () => ({}))

  const file = new AddressFile(addressFile(home))
  let closed: Promise<void> | undefined
  const close = (): Promise<void> => (closed ??= shutDown(daemon, file))
  try {
    await wire(daemon)
    const address = await open(daemon, controlToken)
    // With its journal gone it would acknowledge what no restart could find, and its lock would keep no daemon out.
    file.publish(
      address,
      () => daemon.journal.isGone,
      () => stop.resolve('its journal or state folder has been deleted, moved or replaced'),
    )
    return { ...daemon, address, stopRequested: stop.promise, close }
  } catch (error) {
    await close()
    throw error
  }
}
