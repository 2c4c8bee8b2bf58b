import { messageOf } from '../../../base/errors.ts'
import type { SessionMeta } from '../../../contract/agents-acp.ts'
import { type AgentHandle, type Context, requireMethods, service } from '../../services.ts'
import { notify } from '../messages.ts'
import { loadIfMissing } from '../providers.ts'
import { OpenSession } from './open-session.ts'
import { importPackage } from './packages.ts'
import { isNotFound, Parents } from './parents.ts'
import { Shortcuts } from './shortcuts.ts'

/** DSH compacts at 80% of the window, and a provider counts the reserved output against the rest. */
const OUTPUT_SHARE = 0.15

const NEEDED = {
  agents: ['create', 'resume', 'list'],
  agentPresets: ['resolve', 'mount'],
  permissionPresets: ['set'],
  sessionPersistence: ['inspect'],
  sessions: ['flush'],
  sessionTitle: ['rename'],
}

/** What we take from DSH's packages. */
interface Exports {
  installModelSelection(scope: Context, selection: object): unknown
  SUBAGENT_DESCRIPTOR_VERSION: number
}

async function importFromDsh(resolveFrom: string): Promise<Exports> {
  const take = async <Name extends keyof Exports>(from: string, name: Name): Promise<Exports[Name]> => {
    const found = (await importPackage(resolveFrom, from))[name]
    if (!found) throw new Error(`it lacks ${name}`)
    return found as Exports[Name]
  }
  return {
    installModelSelection: await take('agent', 'installModelSelection'),
    SUBAGENT_DESCRIPTOR_VERSION: await take('subagent', 'SUBAGENT_DESCRIPTOR_VERSION'),
  }
}

/** Creates, resumes and closes the agents' sessions. */
export class Sessions {
  readonly #ctx: Context
  readonly #exports: Exports
  readonly #shortcuts: Shortcuts
  readonly #parents: Parents
  readonly #open = new Map<string, OpenSession>()

  /** Waits for DSH to boot. Throws what this DSH lacks. */
  static async load(ctx: Context, resolveFrom: string): Promise<Sessions> {
    await ctx.get('loader')?.await()
    requireMethods(ctx, NEEDED)
    return new Sessions(ctx, await importFromDsh(resolveFrom))
  }

  private constructor(ctx: Context, exports: Exports) {
    this.#ctx = ctx
    this.#exports = exports
    this.#shortcuts = new Shortcuts(ctx)
    this.#parents = new Parents(ctx, this.#shortcuts)
  }

  get(sessionId: string): OpenSession {
    const session = this.#open.get(sessionId)
    if (!session) throw new Error(`unknown session: ${sessionId}`)
    return session
  }

  async create(sessionId: string, cwd: string, agent: SessionMeta): Promise<void> {
    const { preset, parent, name } = agent
    const meta = { cwd, agentPreset: preset, origin: 'subagent', parentSession: parent.sessionId, delegationDepth: 1 }
    this.#shortcuts.expect(sessionId, cwd)
    const handle = await service(this.#ctx, 'agents').create({ sessionId, meta, ...(await this.#optionsFor(agent)) })
    // DSH Web shows a `one-shot` child without an input box, so it never writes to a log that we have open.
    const version = this.#exports.SUBAGENT_DESCRIPTOR_VERSION
    handle.agent.session.append('subagent/descriptor', {
      version,
      mode: 'one-shot',
      provider: 'dsh-fusion',
      label: name,
    })
    this.#add(handle, agent)
    // A session's first save syncs four folders, and its first model request waits for that. So it begins while the
    // daemon still hands over the barriers and the task. Should it fail, the save before that request tries again.
    service(this.#ctx, 'sessions')
      .flush(handle.agent.session)
      .catch(() => {})
  }

  async resume(sessionId: string, cwd: string, agent: SessionMeta): Promise<void> {
    this.#shortcuts.suggest(sessionId, cwd)
    const options = { resumeSessionId: sessionId, ...(await this.#optionsFor(agent)) }
    const handle = await service(this.#ctx, 'agents')
      .resume(options)
      .catch((error) => {
        this.#shortcuts.forget(sessionId)
        // These are the words of DSH 0.2's server.
        throw isNotFound(error, sessionId) ? new Error(`session is not resumable: ${sessionId}`) : error
      })
    // A crash may have left input that was never read, and only the new task is wanted.
    handle.agent.inbox?.clear()
    this.#add(handle, agent)
  }

  async close(sessionId: string): Promise<void> {
    const session = this.get(sessionId)
    this.#open.delete(sessionId)
    await session.close().finally(() => this.#shortcuts.forget(sessionId))
  }

  #add(handle: AgentHandle, { name, parent }: SessionMeta): void {
    const { id: sessionId, session } = handle.agent
    service(this.#ctx, 'sessionTitle').rename(session, name)
    const group = (): Promise<void> => this.#parents.ensure(parent).then(() => notify({ type: 'grouped', sessionId }))
    this.#open.set(sessionId, new OpenSession(this.#ctx, handle, group))
  }

  async #optionsFor({ provider, model, effort, preset }: SessionMeta): Promise<object> {
    await loadIfMissing(this.#ctx, provider)
    const { context, defaultMaxTokens = 0 } = await service(this.#ctx, 'llm').resolveModelInfo(provider, model)
    const room = context ? Math.floor(context.contextWindow * OUTPUT_SHARE) : Number.POSITIVE_INFINITY
    const setup = async (scope: Context): Promise<void> => {
      const current = { provider, model, ...(effort && { reasoningEffort: effort }) }
      this.#exports.installModelSelection(scope, { current, assembled: undefined })
      await service(this.#ctx, 'agentPresets')
        .mount(scope, preset)
        .catch((error) => {
          throw new Error(`The preset "${preset}" does not load for an agent. Use "standard". ${messageOf(error)}`)
        })
    }
    return { agentOptions: { provider, model, ...(defaultMaxTokens > room && { maxTokens: room }) }, setup }
  }
}
