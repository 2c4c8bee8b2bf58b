// What our extension inside `dsh --profile acp` adds to ACP. The protocol reserves names with `_` for extensions.
import { z } from 'zod'
import { PERMISSIONS } from './agents.ts'
import { logNoticeSchema } from './agents-log.ts'

export const ACP_NOTICE = '_dsh-fusion/notice'

export const acpNoticeSchema = z.discriminatedUnion('type', [
  /** DSH has booted, and offers ChatGPT among its models. */
  z.object({ type: z.literal('ready') }),
  logNoticeSchema,
  z.object({
    type: z.literal('state'),
    sessionId: z.string(),
    idle: z.boolean(),
    /** A job has ended, and DSH did not wake the agent to read that. */
    unread: z.boolean(),
    /** The labels of the background jobs, and the number of subagents, whose end will wake it. */
    jobs: z.array(z.string()),
    subagents: z.number(),
    /** One that we do not know counts as the highest. */
    permission: z.enum(PERMISSIONS).optional().catch('danger-full-access'),
  }),
])
export type AcpNotice = z.infer<typeof acpNoticeSchema>
