import { existsSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import { messageOf } from '../../base/errors.ts'
import type { RunOrder } from '../../contract/agents-host.ts'
import { type LogEvent, readLogEvent } from '../../contract/agents-log.ts'
import type { Untyped } from '../services.ts'
import { type Dsh, wrap } from './dsh.ts'

/** DSH compacts at 80% of the window, and a provider counts the reserved output against the rest. */
const OUTPUT_SHARE = 0.15

export interface LiveAgent {
  send(text: string, mode: 'queue' | 'steer'): void
  cancel(): void
  whenIdle(): Promise<void>
  isIdle(): boolean
  /** Makes it read a job's end that DSH did not wake it for. False when there is none. */
  wakeForJob(): boolean
  /** The labels of the background jobs, and the number of subagents, whose end will wake it. */
  pending(): { jobs: string[]; subagents: number }
  save(): Promise<void>
  release(): Promise<void>
}

/** Creates, resumes and follows the agents' sessions in DSH. */
export class Sessions {
  readonly #dsh: Dsh
  /** The folder of each session that we are about to write. */
  readonly #folders = new Map<string, string>()
  readonly #parents = new Map<string, Promise<void>>()

  constructor(dsh: Dsh) {
    this.#dsh = dsh
    // Each look-up reads every preset from disk. Mounting still notices an edit to the one that was found.
    const found = new Map<string, unknown>()
    wrap(dsh.agentPresets, 'resolve', async (original, [id]) => {
      const preset = found.get(id) ?? (await original())
      if (id && !preset.broken) found.set(id, preset)
      return preset
    })
    // Before it writes a new log, DSH looks for its id in every project that it has ever seen. Ours has one place.
    const store = dsh.sessionPersistence
    if (!store.findLog || !store.locate) return
    wrap(store, 'findLog', (original, [id]) => {
      const cwd = this.#folders.get(id)
      return cwd && !existsSync(dirname(store.locate({ id, cwd }).path)) ? Promise.resolve(undefined) : original()
    })
  }

  /** `note` is a standing note for the model. */
  async open(order: RunOrder, note: string): Promise<LiveAgent> {
    const { sessionId, cwd, preset, parent } = order
    const { agents } = this.#dsh
    const options = await this.#optionsFor(order, note)
    const resume = order.saved === 'yes' || (order.saved === 'maybe' && (await this.#isSaved(sessionId)))
    this.#folders.set(sessionId, cwd)
    const meta = { cwd, agentPreset: preset, origin: 'subagent', parentSession: parent.sessionId, delegationDepth: 1 }
    const handle = resume
      ? await agents.resume({ resumeSessionId: sessionId, ...options }).catch((error: unknown) => {
          throw new Error(`DSH cannot reopen the conversation: ${messageOf(error)}`)
        })
      : await agents.create({ sessionId, meta, ...options })
    const live = this.#liveAgent(handle, sessionId)
    try {
      this.#prepare(handle.agent, order, resume)
      return live
    } catch (error) {
      await live.release()
      throw error
    }
  }

  /** The events that say what an agent or one of its subagents did. */
  onLog(listener: (sessionId: string, event: LogEvent, child?: string) => void): void {
    this.#dsh.ctx.on('session/event', ({ id }: Untyped, raw: Untyped) => {
      const root = this.#dsh.guard.rootOf(id)
      const event = root && readLogEvent(raw)
      if (event) listener(root, event, id === root ? undefined : id)
    })
  }

  /** Asks before each model call of an agent or a subagent. */
  beforeStep(mayGoOn: (sessionId: string) => boolean): void {
    this.#dsh.ctx.on('agent/pre-step', async ({ agent }: Untyped, next: () => Promise<Untyped>) =>
      mayGoOn(this.#dsh.guard.rootOf(agent.id) ?? '') ? next() : { kind: 'reject' },
    )
  }

  /** Fires when an agent wakes, rests or goes, and when a background job changes. */
  onActivity(listener: () => void): void {
    this.#dsh.jobs.onJobsChanged(listener)
    this.#dsh.ctx.on('agent/status', listener)
    this.#dsh.ctx.on('agent/disposed', listener)
  }

  /** Written once and never again, since DSH Web may have it open from then on. */
  ensureParent(parent: RunOrder['parent']): Promise<void> {
    const written = this.#parents.get(parent.sessionId) ?? this.#writeParent(parent)
    this.#parents.set(parent.sessionId, written)
    written.catch(() => this.#parents.delete(parent.sessionId))
    return written
  }

  async #optionsFor({ provider, model, effort, preset }: RunOrder, note: string): Promise<object> {
    const { llm, agentPresets, exports } = this.#dsh
    const info = await llm.resolveModelInfo(provider, model)
    const room = Math.floor(info.context?.contextWindow * OUTPUT_SHARE)
    return {
      agentOptions: { provider, model, ...(info.defaultMaxTokens > room && { maxTokens: room }) },
      async setup(scope: Untyped): Promise<void> {
        const current = { provider, model, ...(effort && { reasoningEffort: effort }) }
        exports.installModelSelection(scope, { current, assembled: undefined })
        await agentPresets.mount(scope, preset).catch((error: unknown) => {
          throw new Error(`The preset "${preset}" does not load for an agent. Use "standard". ${messageOf(error)}`)
        })
        scope.get('systemPrompt').context({ name: 'dsh-fusion:agent', order: 120, text: note })
      },
    }
  }

  #prepare(agent: Untyped, order: RunOrder, resumed: boolean): void {
    const { guard, sessionTitle, exports } = this.#dsh
    const { session } = agent
    const { name } = order
    guard.confine(order)
    // A crash may have left input that was never read, and only the new task is wanted.
    if (resumed) agent.inbox.clear()
    // DSH Web shows a `one-shot` child without an input box, so it never writes to a log that we have open.
    const descriptor = { version: exports.SUBAGENT_DESCRIPTOR_VERSION, mode: 'one-shot', provider: 'dsh-fusion' }
    if (!resumed) session.append('subagent/descriptor', { ...descriptor, label: name })
    sessionTitle.rename(session, name)
  }

  #liveAgent(handle: Untyped, sessionId: string): LiveAgent {
    const dsh = this.#dsh
    const { agent } = handle
    const children = (): Untyped[] =>
      dsh.agents.list().filter((other: Untyped) => other !== agent && dsh.guard.rootOf(other.id) === sessionId)
    const isOpen = (job: Untyped): boolean => job.ownerSession === sessionId && /^(running|stopping)$/.test(job.status)
    return {
      send: (text, mode) => agent[mode === 'steer' ? 'steer' : 'followup'](this.#message(text)),
      cancel: () => {
        for (const one of [agent, ...children()]) one.cancel({ kind: 'user' })
      },
      whenIdle: () => agent.whenIdle(),
      isIdle: () => agent.status === 'idle',
      // DSH wakes an agent for three jobs in a row. Later notices lie in its inbox until a person writes.
      wakeForJob: () => {
        const notice = agent.inbox.nextStep.findLast(({ source }: Untyped) => source.plugin === 'tool-jobs')
        if (notice && agent.inbox.remove(notice.id)) agent.steer(notice)
        return Boolean(notice)
      },
      pending: () => {
        const jobs = dsh.jobs.list(agent).filter(isOpen)
        return { jobs: jobs.map((job: Untyped) => job.label), subagents: children().length }
      },
      save: () => dsh.sessions.flush(agent.session),
      release: async () => {
        await handle.dispose()
        this.#folders.delete(sessionId)
        dsh.guard.release(sessionId)
      },
    }
  }

  async #writeParent({ sessionId, cwd }: RunOrder['parent']): Promise<void> {
    this.#folders.set(sessionId, cwd)
    if (await this.#isSaved(sessionId)) return
    const handle = await this.#dsh.agents.create({ sessionId, meta: { cwd } })
    try {
      const { session } = handle.agent
      const text = 'The agents that dsh-fusion ran in this workspace are the subagents of this conversation.'
      this.#dsh.permissionPresets.set(session, 'read-only')
      // DSH Web hides a session that has had no turn.
      session.append('turn/start', { turn: 1 })
      session.append('user/message', this.#message(text), { surfaceOp: 'append' })
      session.append('turn/end', { turn: 1, reason: { kind: 'completed' } })
      this.#dsh.sessionTitle.rename(session, `Agents in ${basename(cwd)}`)
      await this.#dsh.sessions.flush(session)
    } finally {
      await handle.dispose()
    }
  }

  #message(text: string): object {
    return this.#dsh.exports.createUserMessage({ content: [{ type: 'text', text }], source: { kind: 'user' } })
  }

  #isSaved(sessionId: string): Promise<boolean> {
    return this.#dsh.sessionPersistence.inspect(sessionId).then(
      () => true,
      (error: unknown) => !/not found/.test(messageOf(error)),
    )
  }
}
