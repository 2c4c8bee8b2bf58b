import { FusionError } from '../base/errors.ts'
import type { Route } from '../config/routes.ts'
import type { AgentView, Permission, WorkspaceMode } from '../contract/agents.ts'
import type { AgentChoices } from '../contract/agents-host.ts'
import type { Journal } from '../journal/journal.ts'
import { type Ceiling, realFolder, workspaceOf } from './ceiling.ts'
import { modelFor } from './chatgpt.ts'
import type { SendMode } from './execution.ts'
import type { Caller } from './extension.ts'
import type { Host } from './host/host.ts'
import type { HostOptions } from './host/options.ts'
import { readSession } from './host/web-client.ts'
import type { Reader } from './reader.ts'
import { type CheckCommands, requireCheckable } from './run/check-commands.ts'
import type { Runs } from './run/runs.ts'
import { refuseMasks } from './secrets.ts'
import { type Agent, type AgentStore, newId } from './store.ts'
import type { Workspaces } from './workspace/workspaces.ts'

export type FollowUpOrder = { task: string; permission?: Permission; check?: string }
export type StartOrder = Partial<AgentChoices> &
  FollowUpOrder & { cwd: string; name?: string; workspace?: WorkspaceMode }

interface TaskParts extends Pick<HostOptions, 'config'> {
  journal: Journal
  routes(): Route[]
  store: AgentStore
  runs: Runs
  checks: CheckCommands
  host: Host
  ceiling: Ceiling
  workspaces: Workspaces
  reader: Reader
  /** Makes a text fit to be an agent's name. */
  asName(text: string): string
}

/** Takes the tasks that callers give: it checks each against what its caller may do, and queues it. */
export class Tasks {
  readonly #parts: TaskParts

  constructor(parts: TaskParts) {
    this.#parts = parts
  }

  async start(order: StartOrder, caller: Caller): Promise<AgentView> {
    const { ceiling, config, routes, host, workspaces, asName, journal, store, checks, reader } = this.#parts
    refuseMasks(order.task)
    const cwd = realFolder(order.cwd)
    const permission = order.permission ?? ceiling.defaultFor(caller)
    ceiling.check(caller, permission, cwd)
    if (order.check) requireCheckable(order.check, permission, order.workspace === 'shared' ? 'is shared' : undefined)
    const { provider, model, effort } = modelFor(order, config(), routes())
    const { preset = null } = order
    const [choices] = await Promise.all([
      host.check({ provider, model, effort, preset, permission }, !order.provider),
      permission !== 'read-only' && workspaces.check(cwd),
    ])
    const id = newId()
    const name = asName(order.name ?? order.task)
    const place = { cwd, workspace: workspaceOf(cwd, caller), webUrl: null, sessionId: '' }
    journal.transaction(() => {
      workspaces.choose({ id, cwd }, order.workspace ?? 'auto')
      store.add({ id, name, ...choices, ...place })
      if (order.check) checks.set(id, order.check)
      this.#addGrantedRun(store.find(id), order.task, caller)
    })
    return reader.view(id)
  }

  /** Gives an agent that has finished its next task, and with it perhaps another permission or check. */
  async followUp(id: string, { task, permission, check }: FollowUpOrder, caller: Caller): Promise<AgentView> {
    const { workspaces, journal, checks, runs, reader } = this.#parts
    refuseMasks(task)
    const agent = this.#usable(id)
    if (check)
      requireCheckable(check, permission ?? agent.permission, workspaces.canUseCopy(agent) ? undefined : 'has begun')
    const isChanged = permission || (check !== undefined && !agent.webUrl)
    if (!isChanged) return this.send(id, task, undefined, caller)
    this.#refuseIfBusy(agent.id)
    if (agent.webUrl) {
      throw new FusionError('refused', 'An attached conversation keeps its permission.', 'Change it in DSH Web.')
    }
    journal.transaction(() => {
      this.admit(agent, permission ?? agent.permission, caller)
      if (check !== undefined) checks.set(agent.id, check)
      if (permission) this.#addGrantedRun(agent, task, caller)
      else runs.add(agent.id, { task, mode: 'queue', caller })
    })
    return reader.view(agent.id)
  }

  /** Without a `mode`, a busy agent is an error. */
  async send(id: string, task: string, mode: SendMode | undefined, caller: Caller): Promise<AgentView> {
    const { runs, reader } = this.#parts
    refuseMasks(task)
    const first = this.#usable(id)
    const { permission } = first.webUrl ? await readSession(first.webUrl, first.sessionId) : first
    this.admit(first, permission, caller)
    if (!mode) this.#refuseIfBusy(first.id)
    const [current] = runs.of(first.id)
    if (current && mode === 'steer' && (await runs.steer(current, task))) {
      return { ...reader.view(first.id), run: current.run }
    }
    // The agent may have been closed while we waited for its host.
    runs.add(this.#usable(first.id).id, { task, mode: mode ?? 'queue', caller })
    return reader.view(first.id)
  }

  /** Makes this the agent's permission. Throws if this caller may not use such an agent. */
  admit(agent: Agent, permission: Permission, caller: Caller): void {
    const { store, ceiling } = this.#parts
    if (permission !== store.find(agent.id).permission) store.set(agent.id, 'permission', permission)
    if (realFolder(agent.cwd) !== agent.cwd) {
      throw new FusionError('refused', `${agent.cwd} has become a link to another folder.`, 'Start a new agent.')
    }
    ceiling.check(caller, permission, agent.cwd)
  }

  #refuseIfBusy(id: string): void {
    const [current] = this.#parts.runs.of(id)
    if (!current) return
    const fix = 'Wait for it, add to its work with dsh_send, or stop it with dsh_interrupt.'
    throw new FusionError('conflict', `Agent ${id} is busy with run ${current.run}.`, fix)
  }

  #usable(id: string): Agent {
    const agent = this.#parts.store.find(id)
    if (agent.status !== 'closed') return agent
    const fix = `Use ${agent.webUrl ? 'dsh_attach' : 'dsh_start'} for a new one.`
    throw new FusionError('conflict', `Agent ${agent.id} is closed.`, fix)
  }

  /** For a task with which the agent's permission is set. Call it in a transaction. */
  #addGrantedRun(agent: Agent, task: string, caller: Caller): void {
    const { store, runs } = this.#parts
    store.set(agent.id, 'granted_run', agent.run + 1)
    runs.add(agent.id, { task, mode: 'queue', caller })
  }
}
