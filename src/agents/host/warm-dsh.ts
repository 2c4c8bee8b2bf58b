import { rmSync } from 'node:fs'
import { installationFault } from '../../base/installation.ts'
import type { HostKind } from '../../contract/agents.ts'
import { configOf } from '../confinement/check/dsh-config.ts'
import { killAgentProcesses, markFor } from './agent-processes.ts'
import { HostGone } from './dsh-process.ts'
import { type LiveDsh, launchDsh } from './launch.ts'
import type { AgentDsh, HostOptions } from './options.ts'
import { unusedAdapter } from './profile.ts'

/** Keeps one DSH process for all its agents: started on demand, started anew after a crash, and ended when unused. */
export class WarmDsh {
  readonly #kind: HostKind
  readonly #options: HostOptions
  /** Each kind has its own, so that the end of one DSH spares the commands of the other. */
  readonly #mark: number
  /** `identity` is the install and the config that it was started from. */
  #current: { live: LiveDsh; identity: string } | undefined
  #obtained: Promise<unknown> = Promise.resolve()
  #stopped: Promise<void> = Promise.resolve()
  /** The calls of `use` that have not returned. */
  #uses = 0
  /** Those of them that have been given a process. */
  #working = 0
  #cancelIdle: () => void = () => {}
  #closed = false
  commandsMayBeAlive = false

  constructor(kind: HostKind, options: HostOptions) {
    this.#kind = kind
    this.#options = options
    this.#mark = markFor(kind === 'plugin' ? options.home : `${options.home}\0${kind}`)
  }

  get pid(): number | null {
    return this.#current?.live.process.pid ?? null
  }

  /** Gives `work` a DSH that is ready, and keeps that up until the work is done. */
  async use<Value>(work: (dsh: LiveDsh) => Promise<Value>): Promise<Value> {
    this.#uses++
    this.#cancelIdle()
    try {
      // One at a time, so that calls which come together share one process.
      const obtained = this.#obtained.then(() => this.#obtain())
      this.#obtained = obtained.catch(() => {})
      const live = await obtained
      return await live.ready.then(() => work(live)).finally(() => this.#working--)
    } finally {
      const { clock, config } = this.#options
      if (--this.#uses === 0 && this.#current) {
        this.#cancelIdle = clock.after(config().idleSeconds * 1000, () => this.#stop())
      }
    }
  }

  async stopIfUnused(): Promise<void> {
    if (this.#uses === 0) await this.#stop()
  }

  killLeftovers(): void {
    this.commandsMayBeAlive = killAgentProcesses(this.#mark)
  }

  close(): Promise<void> {
    this.#closed = true
    return this.#stop()
  }

  async #obtain(): Promise<LiveDsh> {
    const fault = !this.#current && installationFault()
    if (fault) throw fault
    const dsh = await this.#options.findDsh(this.#kind)
    const identity = this.#identityOf(dsh)
    // After an upgrade or a change of config, the old DSH serves until it has no work.
    if (this.#working === 0 && this.#current?.identity !== identity) this.#stop()
    // Two processes must not have one session open.
    await this.#stopped
    // A run that hung has made room for the next one before its DSH is gone.
    if (this.#current?.live.process.isEnding) await this.#current.live.process.exited
    // At each use: DSH watches the file, so a key that the user has changed reaches one that runs.
    const lentKeys = this.#closed ? undefined : await this.#lendKeys(dsh)
    if (!this.#closed) this.#current ??= { live: await this.#start(dsh, lentKeys), identity }
    if (this.#closed || !this.#current) {
      await this.#stop()
      throw new HostGone((words) => words.daemonStopping)
    }
    this.#working++
    return this.#current.live
  }

  #identityOf({ bin, version, ownHome }: AgentDsh): string {
    const dshHome = ownHome ?? this.#options.dshHome
    // DSH 0.2's profile `acp` reads its config only when it boots, and 0.1 keeps the adapters that it booted with.
    const config = this.#kind === 'acp' ? configOf(dshHome, 'acp') : unusedAdapter(dshHome)
    return JSON.stringify([bin, version, ownHome, config])
  }

  /** Returns the file that has the keys, for a DSH with a home of its own. */
  async #lendKeys({ ownHome }: AgentDsh): Promise<string | undefined> {
    // That module loads a YAML parser, which most daemons never need.
    return ownHome && (await import('./own-home.ts')).lendKeys(this.#options.dshHome, ownHome)
  }

  async #start(dsh: AgentDsh, lentKeys: string | undefined): Promise<LiveDsh> {
    const { log } = this.#options
    const live = await launchDsh(dsh, this.#mark, this.#options)
    const hostPid = live.process.pid
    const isCurrent = (): boolean => this.#current?.live === live
    log.info({ hostPid, dsh: dsh.version, host: this.#kind }, 'started the agent host')
    this.commandsMayBeAlive = true
    live.process.exited.then(() => {
      this.killLeftovers()
      if (lentKeys) rmSync(lentKeys, { force: true })
      if (!isCurrent()) return
      this.#current = undefined
      this.#cancelIdle()
      log.warn({ hostPid }, 'the agent host ended by itself')
    })
    // The next call must not get a DSH that is on its way out.
    live.ready.catch(() => (isCurrent() ? this.#stop() : undefined))
    return live
  }

  #stop(): Promise<void> {
    this.#cancelIdle()
    if (this.#current) this.#stopped = this.#current.live.process.stop()
    this.#current = undefined
    return this.#stopped
  }
}
