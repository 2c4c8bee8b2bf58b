// Every call that the agent host makes into DSH. Run against 0.1.0-rc.8, and read against 0.1.1-rc.2.
// By 0.2.2 DSH has other calls for jobs and saved sessions, and file tools that tool-guard.ts does not know.
import { existsSync } from 'node:fs'
import { createRequire } from 'node:module'
import { basename, dirname } from 'node:path'
import { pathToFileURL } from 'node:url'
import { messageOf } from '../../base/errors.ts'
import type { AgentChoices, LogEvent, RunOrder } from '../../contract/agents-host.ts'
import type { AgentSetup, LiveAgent, ToolUse } from './types.ts'

/** DSH's types change with its version and are no dependency of ours, so `connect` checks its shape at run time. */
// biome-ignore lint/suspicious/noExplicitAny: see above
type Untyped = any

const NEEDED: Record<string, string[]> = {
  agents: ['create', 'resume', 'list'],
  agentPresets: ['resolve', 'mount'],
  fs: ['processPath', 'readText', 'streamText', 'readBytes'],
  jobs: ['list', 'onJobsChanged'],
  llm: ['listProviders', 'listModels', 'resolveModelInfo'],
  permissionPresets: ['set'],
  sandbox: ['confine'],
  sandboxPolicy: ['resolve'],
  sessionPersistence: ['inspect'],
  sessions: ['flush'],
  sessionTitle: ['rename'],
  subprocess: ['spawn', 'spawnTerminal'],
  tools: ['guard', 'schemas'],
}

const LOGGED = /^(turn\/end|(user|assistant)\/message|tool\/(call|result|code-dispatch(-start)?))$/

/** DSH compacts at 80% of the window, and a provider counts the reserved output against the rest. */
const OUTPUT_SHARE = 0.15

const list = (items: { id: string }[]): string => items.map((item) => item.id).join(', ') || 'none'

const then = (value: Untyped, next: (value: Untyped) => unknown): unknown =>
  value instanceof Promise ? value.then(next) : next(value)

export class Dsh {
  readonly #ctx: Untyped
  readonly #exports: Untyped
  /** For each live session, the hosted session that it is or descends from. */
  readonly #roots = new Map<string, string>()
  /** The folder of each session that we are about to write. */
  readonly #folders = new Map<string, string>()
  readonly #parents = new Map<string, Promise<void>>()

  /** Waits for DSH to boot. Throws what this DSH lacks. */
  static async connect(ctx: Untyped, resolveFrom: string): Promise<Dsh> {
    await ctx.get('loader')?.await()
    const { resolve } = createRequire(resolveFrom)
    const load = (name: string): Promise<object> => import(pathToFileURL(resolve(`@deepseek-ai/dsh-${name}`)).href)
    const exports = Object.assign({}, ...(await Promise.all(['agent', 'llm', 'subagent'].map(load))))
    const missing = [
      ...['installModelSelection', 'createUserMessage', 'SUBAGENT_DESCRIPTOR_VERSION'].filter((name) => !exports[name]),
      ...Object.entries(NEEDED).flatMap(([service, methods]) =>
        methods.filter((method) => !ctx.get(service)?.[method]).map((method) => `${service}.${method}`),
      ),
    ]
    if (missing.length > 0) throw new Error(`it lacks ${missing.join(', ')}`)
    return new Dsh(ctx, exports)
  }

  private constructor(ctx: Untyped, exports: Untyped) {
    this.#ctx = ctx
    this.#exports = exports
    ctx.on('session/created', ({ id, header }: Untyped) => {
      const root = this.#roots.get(header.parentSession)
      if (root) this.#roots.set(id, root)
    })
    // Each look-up reads every preset from disk. Mounting still notices an edit to the one that was found.
    const found = new Map<string, unknown>()
    this.#wrap('agentPresets', 'resolve', async (original, [id]) => {
      const preset = found.get(id) ?? (await original())
      if (id && !preset.broken) found.set(id, preset)
      return preset
    })
    // Before it writes a new log, DSH looks for its id in every project that it has ever seen. Ours has one place.
    const store = ctx.get('sessionPersistence')
    if (!store.findLog || !store.locate) return
    this.#wrap('sessionPersistence', 'findLog', (original, [id]) => {
      const cwd = this.#folders.get(id)
      return cwd && !existsSync(dirname(store.locate({ id, cwd }).path)) ? Promise.resolve(undefined) : original()
    })
  }

  hasProvider(id: string): boolean {
    return this.#ctx
      .get('llm')
      .listProviders()
      .some((provider: Untyped) => provider.id === id)
  }

  async addPlugin(plugin: object): Promise<void> {
    await this.#ctx.plugin(plugin)
  }

  async check(choices: AgentChoices): Promise<AgentChoices> {
    const { provider, effort } = choices
    const llm = this.#ctx.get('llm')
    if (!this.hasProvider(provider)) {
      throw new Error(`DSH has no provider "${provider}". Choose one of: ${list(llm.listProviders())}.`)
    }
    const models = await llm.listModels(provider)
    const model = choices.model ?? models[0]?.id
    if (!model) throw new Error(`The provider "${provider}" lists no models. Name one with \`model\`.`)
    if (models.length > 0 && !models.some(({ id }: Untyped) => id === model)) {
      throw new Error(`The provider "${provider}" has no model "${model}". Choose one of: ${list(models)}.`)
    }
    const efforts = (await llm.resolveModelInfo(provider, model)).reasoning?.efforts ?? []
    if (effort && !efforts.some(({ id }: Untyped) => id === effort)) {
      throw new Error(`The model "${model}" has no effort "${effort}". Choose one of: ${list(efforts)}.`)
    }
    const presets = this.#ctx.get('agentPresets')
    return { ...choices, model, preset: (await presets.resolve(choices.preset ?? presets.defaultId)).id }
  }

  async hasKey(provider: string): Promise<boolean> {
    return provider !== 'deepseek-official' || Boolean(await this.#ctx.get('credentials')?.resolve('DEEPSEEK_API_KEY'))
  }

  async open(order: RunOrder, { note, withholds }: AgentSetup): Promise<LiveAgent> {
    const { sessionId, provider, model, effort } = order
    const ctx = this.#ctx
    const agents = ctx.get('agents')
    const info = await ctx.get('llm').resolveModelInfo(provider, model)
    const room = Math.floor(info.context?.contextWindow * OUTPUT_SHARE)
    const options = {
      agentOptions: { provider, model, ...(info.defaultMaxTokens > room && { maxTokens: room }) },
      setup: async (scope: Untyped): Promise<void> => {
        const current = { provider, model, ...(effort && { reasoningEffort: effort }) }
        this.#exports.installModelSelection(scope, { current, assembled: undefined })
        await ctx
          .get('agentPresets')
          .mount(scope, order.preset)
          .catch((error: unknown) => {
            throw new Error(
              `The preset "${order.preset}" does not load for an agent. Use "standard". ${messageOf(error)}`,
            )
          })
        scope.get('systemPrompt').context({ name: 'dsh-fusion:agent', order: 120, text: note })
      },
    }
    const resume = order.saved === 'yes' || (order.saved === 'maybe' && (await this.#isSaved(sessionId)))
    this.#folders.set(sessionId, order.cwd)
    const meta = {
      cwd: order.cwd,
      agentPreset: order.preset,
      origin: 'subagent',
      parentSession: order.parent.sessionId,
    }
    const handle = resume
      ? await agents.resume({ resumeSessionId: sessionId, ...options }).catch((error: unknown) => {
          throw new Error(`DSH cannot reopen the conversation: ${messageOf(error)}`)
        })
      : await agents.create({ sessionId, meta: { ...meta, delegationDepth: 1 }, ...options })
    const { agent } = handle
    this.#roots.set(sessionId, sessionId)
    const release = async (): Promise<void> => {
      await handle.dispose()
      this.#folders.delete(sessionId)
      for (const [id, root] of this.#roots) if (root === sessionId) this.#roots.delete(id)
    }
    try {
      this.#prepare(agent, order, resume, withholds)
    } catch (error) {
      await release()
      throw error
    }
    const children = (): Untyped[] =>
      agents.list().filter((other: Untyped) => other !== agent && this.#roots.get(other.id) === sessionId)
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
      pending: () => ({
        jobs: ctx
          .get('jobs')
          .list(agent)
          .filter((job: Untyped) => job.ownerSession === sessionId && ['running', 'stopping'].includes(job.status))
          .map((job: Untyped) => job.label),
        subagents: children().length,
      }),
      save: () => ctx.get('sessions').flush(agent.session),
      release,
    }
  }

  /** The events that say what an agent or one of its subagents did. */
  onLog(listener: (sessionId: string, event: LogEvent, child?: string) => void): void {
    this.#ctx.on('session/event', ({ id }: Untyped, { type, data, surfaceOp }: Untyped) => {
      const root = this.#roots.get(id)
      // Pruning and compaction write old results again, as replacements.
      if (!root || !LOGGED.test(type) || typeof surfaceOp === 'object') return
      listener(root, { type, data }, id === root ? undefined : id)
    })
  }

  /** Fires when an agent wakes, rests or goes, and when a background job changes. */
  onActivity(listener: () => void): void {
    this.#ctx.get('jobs').onJobsChanged(listener)
    this.#ctx.on('agent/status', listener)
    this.#ctx.on('agent/disposed', listener)
  }

  /** `refuse` returns why a tool may not run. It sees the calls of every agent, subagents included. */
  guardTools(refuse: (use: ToolUse) => string | undefined): void {
    this.#ctx.get('tools').guard(({ name, arguments: args, agent }: Untyped) => {
      const { mode } = this.#ctx.get('sandboxPolicy').resolve({ session: agent?.session })
      return refuse({ name, args: args ?? {}, cwd: agent?.session.header.cwd ?? process.cwd(), permission: mode })
    })
  }

  /** DSH also reads files with no tool call, such as an AGENTS.md, which may be a link. `refuse` gets the real path. */
  guardReads(refuse: (path: string) => string | undefined): void {
    for (const method of ['readText', 'streamText', 'readBytes']) {
      this.#wrap('fs', method, async (original, [target]) => {
        const reason = refuse(this.#ctx.get('fs').processPath(target))
        if (reason) throw new Error(reason)
        return original()
      })
    }
  }

  /** `tighten` gets the sandbox program with its options, and returns what to run in their place. */
  tightenSandbox(tighten: (runner: string[]) => string[]): void {
    this.#wrap('sandbox', 'confine', (original, [command]) =>
      then(original(), (confined) => ({
        ...confined,
        argv: [...tighten(confined.argv.slice(0, -command.length - 1)), '--', ...command],
      })),
    )
  }

  /** Tells of each process group that DSH starts for a tool. */
  onProcess(listener: (pid: number, gone: Promise<unknown>) => void): void {
    for (const method of ['spawn', 'spawnTerminal']) {
      this.#wrap('subprocess', method, (original) =>
        then(original(), (child) => {
          if (child.pid > 1)
            listener(
              child.pid,
              child.done.then(() => child.waitForExit?.()),
            )
          return child
        }),
      )
    }
  }

  /** DSH has no hook on these methods. A service is seen through proxies, so the wrapper goes on its class. */
  #wrap(service: string, method: string, around: (original: () => Untyped, args: Untyped[]) => unknown): void {
    let owner = Object.getPrototypeOf(this.#ctx.get(service))
    while (!Object.hasOwn(owner, method)) owner = Object.getPrototypeOf(owner)
    const original = owner[method]
    owner[method] = function (this: unknown, ...args: unknown[]): unknown {
      return around(() => original.apply(this, args), args)
    }
  }

  #prepare(agent: Untyped, order: RunOrder, resumed: boolean, withholds: AgentSetup['withholds']): void {
    const { session } = agent
    this.#ctx.get('permissionPresets').set(session, order.permission)
    const { mode } = this.#ctx.get('sandboxPolicy').resolve({ session })
    if (mode !== order.permission) {
      throw new Error(`Your DSH config makes "${order.permission}" mean "${mode}". Restore its \`permission\` row.`)
    }
    // A crash may have left input that was never read, and only the new task is wanted.
    if (resumed) agent.inbox.clear()
    // DSH Web shows a `one-shot` child without an input box, so it never writes to a log that we have open.
    const descriptor = { version: this.#exports.SUBAGENT_DESCRIPTOR_VERSION, mode: 'one-shot', provider: 'dsh-fusion' }
    if (!resumed) session.append('subagent/descriptor', { ...descriptor, label: order.name })
    this.#ctx.get('sessionTitle').rename(session, order.name)
    const tools: string[] = this.#ctx
      .get('tools')
      .schemas(agent)
      .map(({ name }: Untyped) => name)
    if (tools.includes('run_code') && withholds('run_code')) {
      throw new Error(`The preset "${order.preset}" runs the model's code outside the sandbox. Use "standard".`)
    }
    const deny = tools.filter(withholds)
    if (deny.length > 0) agent.ctx.get('tools').restrict({ deny })
  }

  #message(text: string): object {
    return this.#exports.createUserMessage({ content: [{ type: 'text', text }], source: { kind: 'user' } })
  }

  #isSaved(sessionId: string): Promise<boolean> {
    return this.#ctx
      .get('sessionPersistence')
      .inspect(sessionId)
      .then(
        () => true,
        (error: unknown) => !/not found/.test(messageOf(error)),
      )
  }

  /** Written once and never again, since DSH Web may have it open from then on. */
  ensureParent({ sessionId, cwd }: RunOrder['parent']): Promise<void> {
    const write = async (): Promise<void> => {
      this.#folders.set(sessionId, cwd)
      if (await this.#isSaved(sessionId)) return
      const handle = await this.#ctx.get('agents').create({ sessionId, meta: { cwd } })
      try {
        const { session } = handle.agent
        const text = 'The agents that dsh-fusion ran in this workspace are the subagents of this conversation.'
        this.#ctx.get('permissionPresets').set(session, 'read-only')
        // DSH Web hides a conversation that has had no turn.
        session.append('turn/start', { turn: 1 })
        session.append('user/message', this.#message(text), { surfaceOp: 'append' })
        session.append('turn/end', { turn: 1, reason: { kind: 'completed' } })
        this.#ctx.get('sessionTitle').rename(session, `Agents in ${basename(cwd)}`)
        await this.#ctx.get('sessions').flush(session)
      } finally {
        await handle.dispose()
      }
    }
    const written = this.#parents.get(sessionId) ?? write()
    this.#parents.set(sessionId, written)
    written.catch(() => this.#parents.delete(sessionId))
    return written
  }
}
