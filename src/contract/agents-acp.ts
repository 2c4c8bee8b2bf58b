// What our extension inside DSH adds to ACP. It sends notices among ACP's own messages, which keeps the two in order.
// It takes calls on a line of its own, since the server of DSH 0.2 reads all of standard input.
import { z } from 'zod'
import { PERMISSIONS } from './agents.ts'
import { guardOrder } from './agents-guard.ts'
import { choicesSchema } from './agents-host.ts'
import { logEventSchema } from './agents-log.ts'

/** The version of the protocol that we speak. */
export const ACP_VERSION = 1

/** The extension's row in DSH's config. */
export interface ExtensionConfig {
  /** The daemon's port on loopback, and the first line to write there. */
  port: number
  token: string
  /** Whether this is a DSH 0.1, in which our server speaks ACP. */
  ourServer: boolean
}

/** The row of our ACP server. */
export interface ServerConfig {
  /** A file from which DSH's own packages resolve. */
  resolveFrom: string
  /** A model adapter that DSH boots without, by the name of its row. */
  leftOut?: string
}

const session = z.object({ sessionId: z.string() })

/** `exitCode` is null after a signal. `output` is the end of what the command printed. */
const executedSchema = z.object({ exitCode: z.number().nullable(), output: z.string() })
export type Executed = z.infer<typeof executedSchema>

export const EXTENSION_CALLS = {
  /** Returns once DSH has booted, and fails if a barrier is not in place. */
  ready: { input: z.object({}), output: z.null() },
  /** Fills in DSH's defaults, and fails for a choice that DSH does not have. */
  check: { input: choicesSchema.extend({ mayUseSignIn: z.boolean() }), output: choicesSchema },
  /** Whether DSH can sign in to this provider. Null if it does not say. */
  hasKey: { input: z.object({ provider: z.string() }), output: z.boolean().nullable() },
  /** What an open session was left with. A permission that we do not know counts as the highest. */
  permission: { input: session, output: z.enum(PERMISSIONS).catch('danger-full-access') },
  /** Puts an open session behind the barriers, and starts its notices. If this fails, no task may be sent. */
  begin: { input: guardOrder.extend({ maxSteps: z.number() }), output: z.null() },
  /** Gives the agent this text at its next step. Returns once the text is in the saved session. */
  steer: { input: session.extend({ text: z.string() }), output: z.null() },
  /** Runs a shell command behind the barriers of a session that has begun, for as long as it takes. */
  execute: { input: session.extend({ command: z.string() }), output: executedSchema },
  /** Ends that command. */
  kill: { input: session, output: z.null() },
  /** From then on the session's tools are refused. */
  end: { input: session, output: z.null() },
}
type Table = typeof EXTENSION_CALLS
export type ExtensionCalls = { [Name in keyof Table]: { [Side in 'input' | 'output']: z.infer<Table[Name][Side]> } }

/** ACP reserves the methods that begin with `_` for extensions. */
export const ACP_NOTICE = '_dsh-fusion/notice'

const stateSchema = z.object({
  idle: z.boolean(),
  /** A job has ended, and DSH did not wake the agent to read that. */
  unread: z.boolean(),
  /** The labels of the background jobs, and the number of subagents, whose end will wake it. */
  jobs: z.array(z.string()),
  subagents: z.number(),
})
export type AgentState = z.infer<typeof stateSchema>

export const acpNoticeSchema = z.discriminatedUnion('type', [
  /** `child` is set for an event of one of the agent's own subagents. */
  session.extend({ type: z.literal('log'), event: logEventSchema, child: z.string().optional() }),
  /** `steers` counts those that the agent had been given by then. */
  session.extend({ type: z.literal('state'), state: stateSchema, steers: z.number() }),
  /** The task is in the saved session. */
  session.extend({ type: z.literal('saved') }),
  /** A model call was refused, since it was one more than `maxSteps`. */
  session.extend({ type: z.literal('out-of-steps') }),
  /** The session's `parent` is saved, so DSH Web can list it. */
  session.extend({ type: z.literal('grouped') }),
])
export type AcpNotice = z.infer<typeof acpNoticeSchema>

/** Our key in ACP's `_meta`, which only our own server reads. */
export const OUR_META = 'dsh-fusion'

/** In the `_meta` of `session/new` and `session/resume`. */
export const sessionMetaSchema = choicesSchema.omit({ permission: true }).extend({
  /** The id that the agent has, or '' for the server to choose one. */
  sessionId: z.string(),
  model: z.string(),
  name: z.string(),
  /** The session under which DSH Web lists the agent. */
  parent: session.extend({ cwd: z.string() }),
})
export type SessionMeta = z.infer<typeof sessionMetaSchema>

/** In the `_meta` of a prompt's block. The server shows the model this as standing context, in place of the block. */
export const noteMetaSchema = z.object({ note: z.string() })
