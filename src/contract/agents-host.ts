// What the daemon and the agent host, our plugin inside DSH, say to each other over Node's IPC channel.
import { z } from 'zod'
import { PERMISSIONS } from './agents.ts'
import { logNoticeSchema } from './agents-log.ts'

/** The plugin's row in DSH's config. */
export interface HostConfig {
  /** A file from which DSH's own packages resolve. */
  resolveFrom: string
}

const session = z.object({ sessionId: z.string() })

const choices = z.object({
  provider: z.string(),
  model: z.string().nullable(),
  effort: z.string().nullable(),
  preset: z.string().nullable(),
  permission: z.enum(PERMISSIONS),
})
export type AgentChoices = z.infer<typeof choices>

/** What a run is kept from beyond DSH's own sandbox, and what it is given. Paths are real. */
const confinement = z.object({
  hidden: z.array(z.string()),
  /** Inside its folder. Some may not exist. */
  readOnly: z.array(z.string()),
  network: z.boolean(),
  /** Its own temp folder, which lies beside those of the other agents. */
  temp: z.string().nullable(),
  /** The whole environment of its commands, but for what DSH adds. */
  variables: z.record(z.string(), z.string()),
  /** Tools that it may call although the guard does not know them. */
  tools: z.array(z.string()),
})

export const runOrder = choices.extend({
  sessionId: z.string(),
  name: z.string(),
  cwd: z.string(),
  /** The session under which DSH Web lists the agent. */
  parent: session.extend({ cwd: z.string() }),
  /** Whether an earlier run may have saved the session, and whether one is known to have. */
  saved: z.enum(['no', 'maybe', 'yes']),
  task: z.string(),
  /** What the model must know of its folder. */
  note: z.string().optional(),
  remindSeconds: z.number(),
  maxSteps: z.number(),
  confinement,
})
export type RunOrder = z.infer<typeof runOrder>
export type Confinement = RunOrder['confinement']

/** The daemon calls these by JSON-RPC. An error's `message` is the problem, and its `data` the fix. */
export const HOST_METHODS = {
  /** Fills in DSH's defaults, and fails for a choice that DSH does not have. */
  check: { input: choices, output: choices },
  /** False when the provider is DeepSeek's and DSH has no key under the usual name. */
  hasKey: { input: choices.pick({ provider: true }), output: z.boolean() },
  /** Returns once the run is over and the agent is saved and released. */
  run: { input: runOrder, output: z.object({ stopped: z.boolean(), outOfSteps: z.boolean() }) },
  /** False when the run is past the point where it would read the text. */
  steer: { input: session.extend({ text: z.string() }), output: z.boolean() },
  interrupt: { input: session, output: z.null() },
}
type Table = typeof HOST_METHODS
export type HostCalls = { [M in keyof Table]: { [Side in 'input' | 'output']: z.infer<Table[M][Side]> } }

/** What the host says unasked. */
export const hostMessageSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('ready') }),
  z.object({ type: z.literal('unsupported'), reason: z.string() }),
  logNoticeSchema,
  /** The task is in the saved session. */
  session.extend({ type: z.literal('saved') }),
  session.extend({ type: z.literal('waiting'), reason: z.string() }),
])
export type HostMessage = z.infer<typeof hostMessageSchema>
export type HostNotice = Extract<HostMessage, { sessionId: string }>
