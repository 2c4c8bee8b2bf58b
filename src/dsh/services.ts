// What our plugins for agents use of DSH. Its packages are no dependency of ours and change with its version, so the
// types are written here, and `requireMethods` checks at boot that the methods exist.
import type { GuardedService, GuardOrder, Seam } from '../contract/agents-guard.ts'
import type { Chunk, ModelCall } from './types.ts'

export interface Session {
  id: string
  header: { cwd: string; parentSession?: string }
  append(type: string, data: object, options?: object): unknown
}

export interface SessionEvent {
  type: string
  surfaceOp?: unknown
}

export interface UserMessage {
  id: string
  role: 'user'
  content: readonly { type: 'text'; text: string }[]
  source?: { kind: string; plugin?: string }
}

export interface Agent {
  id: string
  session: Session
  status: 'idle' | 'running'
  /** The scope of this agent alone. */
  ctx: Context
  inbox?: { nextStep?: UserMessage[]; clear(): void }
  followup(message: UserMessage): void
  steer(message: UserMessage): void
  cancel(cause: { kind: 'user' }): void
  whenIdle(): Promise<void>
}

export interface AgentHandle {
  agent: Agent
  dispose(): Promise<void>
}

export interface ToolCall {
  callId: string
  name: string
  arguments?: Record<string, unknown>
  /** Missing from a call that a plugin makes for itself. */
  agent?: Agent
  signal: AbortSignal
  /** From DSH 0.2. */
  toolSet?: unknown
  toolStep?: unknown
}

/** What a session's commands and file tools may do. `mode` is a permission, unless the user has defined their own. */
export interface SandboxPolicy {
  mode: string
  workspaceRoot: string
  sessionId?: string
  /** From DSH 0.2. */
  additionalWritableRoots?: string[]
}

/** A command with the sandbox program in front of it. */
export interface ConfinedCommand {
  argv: string[]
}

/** A file as DSH's file service names it. */
export interface FileTarget {
  targetKey: string
  displayPath?: string
}

export interface FolderEntry {
  target: FileTarget
  /** `other` also for a file that was not found. */
  type: string
}

export interface SpawnSpec {
  argv: string[]
  cwd?: string
  env?: NodeJS.ProcessEnv
}

export interface ProcessHandle {
  /** DSH 0.2 does not tell it. */
  pid?: number
  done: Promise<unknown>
  waitForExit?(): Promise<unknown>
}

interface Job {
  id: string
  label: string
  status: string
  /** Versions differ in which of the two has the id of the job's agent. */
  owner?: string
  ownerSession?: string
}

export interface Preset {
  id: string
  broken?: unknown
}

interface ModelDetails {
  context?: { contextWindow: number }
  defaultMaxTokens?: number
  reasoning?: { efforts: { id: string }[] }
}

/** The service that src/dsh/guard provides. */
export interface GuardService {
  attach(ctx: Context, seam: Seam): void
  requireBarriers(): void
  confine(order: GuardOrder): void
  release(sessionId: string): void
  rootOf(sessionId: string): string | undefined
}

interface DshServices {
  agentPresets: {
    defaultId: string
    resolve(id: string): Promise<Preset>
    mount(scope: Context, id: string | null): Promise<unknown>
  }
  agents: {
    get(id: string): Agent | undefined
    list(): Agent[]
    create(options: object): Promise<AgentHandle>
    resume(options: object): Promise<AgentHandle>
    /** The agent on whose behalf the calling code runs. */
    currentInitiator?(): Agent | undefined
  }
  credentials: { resolve(name: string): Promise<unknown> }
  fs: {
    resolve(path: string): Promise<FileTarget>
    processPath(target: FileTarget): string
    stat(target: FileTarget): Promise<{ type: string } | undefined>
  }
  jobs: { list(owner: Agent | string): Job[] }
  llm: {
    registerAdapter(providers: string[], adapter: object): unknown
    listProviders(): { id: string }[]
    listModels(provider: string): Promise<{ id: string }[]>
    resolveModelInfo(provider: string, model: string): Promise<ModelDetails>
  }
  loader: { await(): Promise<unknown> }
  permissionPresets: { set(session: Session, preset: string): void }
  sandbox: {
    /** A promise from DSH 0.2. */
    confine(command: string[], policy: SandboxPolicy, ...rest: unknown[]): ConfinedCommand | Promise<ConfinedCommand>
  }
  sandboxPolicy: { resolve(request: { session: Session }): SandboxPolicy }
  sessionPersistence: {
    inspect(id: string): Promise<unknown>
    findLog?(id: string): Promise<unknown>
    locate?(session: { id: string; cwd: string }): { path: string }
  }
  sessions: { flush(session: Session): Promise<unknown> }
  sessionTitle: { rename(session: Session, title: string): unknown }
  /** Only the shell of Windows has this. */
  shell: { pwshPath?: string }
  subagents: { drainContinuableDescendants(parents: Agent[]): Promise<void> }
  subprocess: { spawn(spec: SpawnSpec): ProcessHandle | Promise<ProcessHandle> }
  systemPrompt: { context(section: { name: string; order: number; text: string }): unknown }
  tools: {
    register(tool: object): unknown
    /** A reason refuses the call. */
    guard(refusal: (call: ToolCall) => string | undefined): unknown
    /** DSH 0.1 takes one call and returns its result. DSH 0.2 takes a batch and returns `results`. */
    execute(request: object): Promise<{ results?: { result: unknown }[] }>
    /** Returns what lifts the restriction. */
    restrict(rule: { deny: string[] }): () => void
    /** Versions differ in which of the two lists an agent's tools. */
    schemas?(agent: Agent): { name: string }[]
    getAll?(agent: Agent): { name: string }[]
  }
  /** From DSH 0.2. */
  workingDirectory: { get(session: Session): string }
}

/** DSH's own providers of the services that the guard stands in front of. */
type OwnProviders = { [Name in GuardedService as `dshFusionOwn_${Name}`]: { provider: DshServices[Name] } }

export type Services = DshServices & OwnProviders & { dshFusionGuard: GuardService }

type AgentListener = (event: { agent: Agent }) => void

/** A listener with a `next` stands in a chain, and may answer in place of those behind it. */
interface Events {
  'agent/created': AgentListener
  'agent/disposed': AgentListener
  'agent/inbox/inserted': AgentListener
  'agent/pre-step': (event: { agent: Agent }, next: () => unknown) => unknown
  'agent/status': AgentListener
  'llm/stream': (call: ModelCall) => AsyncGenerator<Chunk>
  'session/created': (session: Session) => void
  'session/event': (session: Session, event: SessionEvent) => void
  'tools/execute': (call: ToolCall, next: () => unknown) => unknown
  'tools/pre-execute': (call: ToolCall, next: () => unknown) => unknown
}

/** What Cordis, DSH's plugin system, gives a plugin. */
export interface Context {
  get<Name extends keyof Services>(name: Name): Services[Name] | undefined
  provide(name: string, service: object): unknown
  on<Name extends keyof Events>(name: Name, listener: Events[Name]): unknown
  /** `start` returns what is run when the plugin is unloaded. */
  effect(start: () => () => unknown): unknown
  plugin(plugin: object): unknown
}

/** Look a service up at each use, since DSH replaces one whose config changes. */
export function service<Name extends keyof Services>(ctx: Context, name: Name): Services[Name] {
  const found = ctx.get(name)
  if (!found) throw new Error(`DSH lacks its service "${name}".`)
  return found
}

/** `needs` has, for each service, the methods that a plugin calls. */
export function requireMethods(ctx: Context, needs: { [Name in keyof Services]?: string[] }): void {
  const missing = Object.entries(needs).flatMap(([name, methods]) => {
    const found = Object(ctx.get(name as keyof Services))
    return methods.filter((method) => !found[method]).map((method) => `${name}.${method}`)
  })
  if (missing.length > 0) throw new Error(`it lacks ${missing.join(', ')}`)
}
