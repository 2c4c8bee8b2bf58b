import { FusionError } from '../base/errors.ts'
import type { Route } from '../config/routes.ts'
import type { AgentsProbe, AgentView, SpaceUsed } from '../contract/agents.ts'
import type { RequestView } from '../contract/overview.ts'
import type { Journal } from '../journal/journal.ts'
import { adoptFiles } from './adopt-files.ts'
import { type Attaching, attachLive, attachStored } from './attach.ts'
import { Ceiling, realFolder } from './ceiling.ts'
import { modelFor } from './chatgpt.ts'
import { removeLeftPlaceholders } from './confinement/protected.ts'
import { removeTempFolder } from './confinement/temp.ts'
import type { AgentsExtension, Caller } from './extension.ts'
import { Host } from './host/host.ts'
import type { HostOptions } from './host/options.ts'
import { Reader } from './reader.ts'
import { CheckCommands } from './run/check-commands.ts'
import { RunHistory } from './run/history.ts'
import { removeResults } from './run/results.ts'
import { RunRows } from './run/rows.ts'
import { ANSWER_MS, type StopKind } from './run/run.ts'
import { Runs } from './run/runs.ts'
import { TaskSeal } from './run/task-seal.ts'
import { AgentSecrets } from './secrets.ts'
import { AgentStore } from './store.ts'
import { Tasks } from './tasks.ts'
import { oneLine } from './text.ts'
import { type Permit, Review } from './workspace/review.ts'
import { Workspaces } from './workspace/workspaces.ts'

const NAME_LENGTH = 60
/** How long `interrupt` and `close` wait for the run to end: its host's time, and some for the second checkpoint. */
const STOP_MS = ANSWER_MS + 5000

export interface AgentsOptions extends Omit<HostOptions, 'confinement'> {
  journal: Journal
  routes(): Route[]
  /** The open model calls to ChatGPT. */
  requests(): RequestView[]
}

/**
 * Puts the parts together, and attaches, stops and removes agents. Its methods, and those of `reader` and `tasks`, take an
 * id, the start of one, or a name.
 */
export class Agents {
  readonly extensions: AgentsExtension[] = []
  readonly reader: Reader
  readonly tasks: Tasks
  readonly store: AgentStore
  readonly runs: Runs
  readonly host: Host
  readonly review: Review
  readonly history: RunHistory
  readonly #workspaces: Workspaces
  readonly #seal: TaskSeal
  readonly #secrets: AgentSecrets
  readonly #rows: RunRows
  readonly #options: AgentsOptions
  readonly #ceiling: Ceiling
  readonly #asName = (text: string): string => oneLine(this.#secrets.maskName(text, NAME_LENGTH), NAME_LENGTH)

  constructor(options: AgentsOptions) {
    const { home, journal, clock, log, config } = options
    this.#options = options
    this.#ceiling = new Ceiling(options)
    this.store = new AgentStore(journal, clock)
    this.host = new Host({ ...options, confinement: (assignment) => this.#ceiling.confinement(assignment) })
    this.#workspaces = new Workspaces(options)
    this.#seal = new TaskSeal(home)
    this.#secrets = new AgentSecrets(journal, options.secrets, () => this.#seal.key())
    this.review = new Review(this.#workspaces.folders, (text, id) => this.#secrets.mask(id, text, { fromFiles: true }))
    this.#rows = new RunRows(journal, clock, this.#seal)
    this.history = new RunHistory(journal)
    const checks = new CheckCommands(journal, this.#seal)
    this.runs = new Runs({
      home,
      journal,
      clock,
      log,
      agents: this.store,
      rows: this.#rows,
      checks,
      extensions: this.extensions,
      workspaces: this.#workspaces,
      host: this.host,
      maxRunning: () => config().maxRunning,
      maxSeconds: () => config().maxSeconds,
      checkSeconds: () => config().checkSeconds,
      secrets: this.#secrets,
      admit: (agent, permission, caller) => this.tasks.admit(agent, permission, caller),
    })
    const { store, runs, review, host } = this
    this.reader = new Reader({ ...options, store, runs, review, rows: this.#rows })
    this.tasks = new Tasks({
      ...options,
      store,
      runs,
      checks,
      host,
      ceiling: this.#ceiling,
      workspaces: this.#workspaces,
      reader: this.reader,
      asName: this.#asName,
    })
  }

  /** Call once, after the extensions are added. Queued tasks then wait for `runs.open`. */
  async recover(): Promise<void> {
    adoptFiles(this.#options.home, this.#options.journal, this.#seal)
    this.#rows.load()
    if (this.store.count() > 0) this.host.killLeftovers()
    for (const { agentId } of this.#rows.open) removeLeftPlaceholders(this.store.find(agentId).cwd)
    await this.runs.recover()
  }

  /** Notes that the user has been shown a result. */
  seen(agentId: string, run: number): void {
    for (const extension of this.extensions) extension.resultSeen?.(agentId, run)
  }

  /** Boots DSH and tries the defaults, with no model request. */
  async probe(): Promise<AgentsProbe> {
    const wanted = modelFor({}, this.#options.config(), this.#options.routes())
    return this.host.probe({ ...wanted, effort: null, preset: null, permission: 'read-only' })
  }

  /** With a `webUrl` the conversation goes on in that DSH Web. Without one, our host resumes it. */
  async attach(sessionId: string, webUrl: string | undefined, caller: Caller): Promise<AgentView> {
    const parts: Attaching = {
      store: this.store,
      host: this.host,
      ceiling: this.#ceiling,
      workspaces: this.#workspaces,
      name: this.#asName,
    }
    const attached = webUrl ? attachLive(parts, sessionId, webUrl, caller) : attachStored(parts, sessionId, caller)
    return this.#changed(await attached)
  }

  async interrupt(id: string): Promise<AgentView> {
    const agent = this.store.find(id)
    await this.#stop(agent.id, 'interrupt')
    return this.reader.view(agent.id)
  }

  rename(id: string, name: string): AgentView {
    const agent = this.store.find(id)
    this.store.set(agent.id, 'name', this.#asName(name))
    return this.#changed(agent.id)
  }

  /** Ends DSH unless it has other work. An agent's own memory in DSH is freed at the end of each run anyway. */
  async release(id: string): Promise<AgentView> {
    const agent = this.store.find(id)
    if (this.runs.of(agent.id).length > 0) {
      throw new FusionError('conflict', `Agent ${agent.id} is busy.`, 'Wait for it, or stop it with dsh_interrupt.')
    }
    await this.host.stopIfUnused()
    return this.reader.view(agent.id)
  }

  async close(id: string): Promise<AgentView> {
    const { id: agentId } = this.store.find(id)
    // First, so that no task slips in while the run stops.
    this.store.set(agentId, 'status', 'closed')
    await this.#stop(agentId, 'leave')
    removeTempFolder(this.#options.home, agentId)
    await this.#workspaces.release(agentId)
    return this.#changed(agentId)
  }

  /**
   * The whole id of an agent in whose folder this caller may change files, and the check for each file. `into` is a
   * folder that takes the place of the agent's.
   */
  writable(id: string, caller: Caller, into?: string): { id: string; permit: Permit } {
    const agent = this.store.find(id)
    this.#ceiling.check(caller, 'workspace-write', into === undefined ? agent.cwd : realFolder(into))
    return { id: agent.id, permit: (files) => this.#ceiling.checkFiles(caller, files) }
  }

  /**
   * Removes closed agents and those unused for `days`, unless they have work that never reached the folder. With `force`
   * a closed agent goes even then. DSH keeps their sessions.
   */
  async collect(days: number, force = false): Promise<string[]> {
    const { clock, home } = this.#options
    const removed = this.store.remove(clock.now() - days * 86_400_000, this.#workspaces.holders(), force)
    for (const id of removed) removeResults(home, id)
    for (const id of removed) removeTempFolder(home, id)
    this.runs.emit('change', '')
    await this.#workspaces.collect((id) => this.store.has(id))
    return removed
  }

  spaceUsed(): Promise<SpaceUsed> {
    return this.#workspaces.folders.spaceUsed()
  }

  async shutDown(): Promise<void> {
    await Promise.all([this.runs.close(), this.host.close()])
    await this.#workspaces.settled()
  }

  async #stop(id: string, kind: StopKind): Promise<void> {
    const [current] = this.runs.of(id)
    this.runs.stop(id, kind)
    if (current) await this.reader.wait(id, current.run, STOP_MS)
  }

  #changed(id: string): AgentView {
    this.runs.emit('change', id)
    return this.reader.view(id)
  }
}
