import { hash } from 'node:crypto'
import { rmSync } from 'node:fs'
import type { Logger } from 'pino'
import type { Clock } from '../../base/clock.ts'
import { installationFault } from '../../base/installation.ts'
import type { AgentsConfig } from '../../config/agents.ts'
import { AGENT_MARKER } from '../../contract/agents.ts'
import type { AgentChoices, Confinement, HostNotice, RunOrder } from '../../contract/agents-host.ts'
import { removePlaceholders } from '../../contract/placeholders.ts'
import { makeTempFolder } from '../confinement/temp.ts'
import type { Assignment, Execution } from '../execution.ts'
import { killAgentProcesses, markFor } from './agent-processes.ts'
import { type Ending, LogReader } from './dsh-log.ts'
import { HostGone, HostProcess } from './host-process.ts'
import { writeHostProfile } from './host-profile.ts'
import { listUnderWorkspace } from './web-client.ts'

/** A host that takes this long to answer has stopped working. */
const ANSWER_MS = 15_000

export interface HostOptions {
  home: string
  dshHome: string
  clock: Clock
  log: Logger
  config(): AgentsConfig
  secrets(): string[]
  confinement(assignment: Assignment): Confinement
  /** Throws when there is none that may host agents. With `ownHome` it keeps out of `dshHome`. */
  findDsh(): { bin: string; version: string; ownHome?: string }
}

const atLimit = (limit: string): Ending => ({ status: 'limit_reached', error: `The run was stopped after ${limit}.` })

/** Keeps one DSH process for all agents: started on demand, started anew after a crash, and ended when unused. */
export class Host {
  readonly #options: HostOptions
  readonly #mark: number
  readonly #listeners = new Map<string, (notice: HostNotice) => void>()
  readonly #orders = new Set<RunOrder>()
  readonly #listed = new Set<string>()
  #process: HostProcess | undefined
  #ownHome: string | undefined
  #stopped: Promise<void> = Promise.resolve()
  #uses = 0
  #cancelIdle: () => void = () => {}
  #closed = false
  /** Whether an agent's command may be running. */
  commandsMayBeAlive = false

  constructor(options: HostOptions) {
    this.#options = options
    this.#mark = markFor(options.home)
  }

  get pid(): number | null {
    return this.#process?.pid ?? null
  }

  check(choices: AgentChoices): Promise<AgentChoices> {
    return this.#use((host) => host.call('check', choices))
  }

  hasKey(provider: string): Promise<boolean> {
    return this.#use((host) => host.call('hasKey', { provider }))
  }

  run(assignment: Assignment): Execution {
    const { agent, run, task, copy, record, observe, saved } = assignment
    const { remindSeconds, maxSteps, maxSeconds } = this.#options.config()
    const { sessionId, workspace } = agent
    const order: RunOrder = {
      ...agent,
      task,
      note: copy?.note,
      parent: { sessionId: `session-agents-${hash('sha256', workspace).slice(0, 24)}`, cwd: workspace },
      saved: agent.savedRun > 0 ? 'yes' : run > 1 ? 'maybe' : 'no',
      remindSeconds,
      maxSteps,
      confinement: this.#options.confinement(assignment),
    }
    this.#orders.add(order)
    let outOfTime = false
    const cancelDeadline = this.#options.clock.after(maxSeconds * 1000, () => {
      outOfTime = true
      void interrupt()
    })
    const reader = new LogReader()
    this.#listeners.set(sessionId, (notice) => {
      if (notice.type === 'log') {
        observe(notice.event, notice.child)
        record(reader.read(notice.event, notice.child))
      } else if (notice.type === 'waiting') record([{ kind: 'waiting', text: notice.reason }])
      else {
        saved()
        this.#showInWeb(order.parent)
      }
    })
    const started = Promise.withResolvers<HostProcess | undefined>()
    const ended = this.#use((host) => {
      const reply = host.call('run', order)
      started.resolve(host)
      return reply
    })
      .then(
        ({ stopped, outOfSteps }): Ending => {
          if (outOfSteps) return atLimit(`${maxSteps} steps (agents.maxSteps)`)
          if (!stopped) return reader.ending()
          return outOfTime ? atLimit(`${maxSeconds} seconds (agents.maxSeconds)`) : { status: 'interrupted' }
        },
        (error): Ending => {
          if (error instanceof HostGone) return { status: 'interrupted', crashed: true }
          throw error
        },
      )
      .finally(() => {
        started.resolve(undefined)
        cancelDeadline()
        this.#listeners.delete(sessionId)
        this.#forget(order)
      })
    const interrupt = async (): Promise<void> => {
      const host = await started.promise
      // A host that fails ends the run too.
      await host?.ready
        .then(() =>
          host.call('interrupt', { sessionId }).finally(this.#options.clock.after(ANSWER_MS, () => host.kill())),
        )
        .catch(() => {})
    }
    const steer = async (text: string): Promise<boolean> =>
      (await (await started.promise)?.call('steer', { sessionId, text })) ?? false
    return { ended, steer, interrupt, leave: interrupt }
  }

  /** Ends DSH now, unless it has work. */
  async stopIfUnused(): Promise<void> {
    if (this.#uses === 0) await this.#stop()
  }

  /** Ends the commands that outlived a host. */
  killLeftovers(): void {
    this.commandsMayBeAlive = killAgentProcesses(this.#mark)
  }

  close(): Promise<void> {
    this.#closed = true
    return this.#stop()
  }

  /** Removing a placeholder would undo the mount on it in another run's sandbox. */
  #forget(order: RunOrder): void {
    this.#orders.delete(order)
    const needed = new Set([...this.#orders].flatMap(({ confinement }) => confinement.readOnly))
    removePlaceholders(order.confinement.readOnly.filter((path) => !needed.has(path)))
  }

  #stop(): Promise<void> {
    this.#cancelIdle()
    if (this.#process) this.#stopped = this.#process.stop()
    this.#process = undefined
    return this.#stopped
  }

  async #use<Value>(work: (host: HostProcess) => Promise<Value>): Promise<Value> {
    this.#uses++
    this.#cancelIdle()
    try {
      const fault = !this.#process && installationFault()
      if (fault) throw fault
      const { lendKeys } = await import('./own-home.ts')
      // Two hosts must not have one session open.
      await this.#stopped
      if (this.#closed) throw new HostGone('daemon_down', 'The daemon is stopping.')
      const dsh = this.#process ? undefined : this.#options.findDsh()
      if (dsh) this.#ownHome = dsh.ownHome
      // DSH watches the file, so a key that the user has changed reaches a running host.
      const lent = this.#ownHome && lendKeys(this.#options.dshHome, this.#ownHome)
      this.#process ??= this.#spawn(dsh, lent)
      return await work(this.#process)
    } finally {
      const { clock, config } = this.#options
      if (--this.#uses === 0 && this.#process) {
        this.#cancelIdle = clock.after(config().idleSeconds * 1000, () => this.#stop())
      }
    }
  }

  #spawn({ bin, version } = this.#options.findDsh(), lentKeys?: string): HostProcess {
    const { home, clock, log } = this.#options
    const dshHome = this.#ownHome ?? this.#options.dshHome
    const secrets = this.#options.secrets()
    const inherited = Object.entries(process.env).filter(
      ([name, value]) => !/^(DSH_FUSION_|TUNNEL_)/i.test(name) && !secrets.some((secret) => value?.includes(secret)),
    )
    const env = {
      ...Object.fromEntries(inherited),
      // DSH keeps long output there, and bubblewrap shows commands no other part of the real /tmp.
      ...(process.platform === 'linux' && { TMPDIR: makeTempFolder(home) ?? undefined }),
      DSH_HOME: dshHome,
      DSH_FUSION_HOME: home,
      DSH_PERMISSION_MODE: 'read-only',
      [AGENT_MARKER]: home,
    }
    const launch = { bin, version, env, ...writeHostProfile(home, dshHome, this.#mark) }
    const host = new HostProcess(launch, clock, (notice) => this.#listeners.get(notice.sessionId)?.(notice))
    log.info({ hostPid: host.pid, dsh: version }, 'started the agent host')
    this.commandsMayBeAlive = true
    host.exited.then(() => {
      this.killLeftovers()
      if (lentKeys) rmSync(lentKeys, { force: true })
      if (this.#process !== host) return
      this.#process = undefined
      this.#cancelIdle()
      log.warn({ hostPid: host.pid }, 'the agent host ended by itself')
    })
    // The next call must not get a host that is on its way out.
    host.ready.catch(() => (this.#process === host ? this.#stop() : undefined))
    return host
  }

  #showInWeb({ sessionId, cwd }: RunOrder['parent']): void {
    const { webUrl } = this.#options.config()
    if (!webUrl || this.#ownHome || this.#listed.has(sessionId)) return
    this.#listed.add(sessionId)
    // DSH Web may well be closed. The next run tries again.
    listUnderWorkspace(webUrl, sessionId, cwd).catch(() => this.#listed.delete(sessionId))
  }
}
