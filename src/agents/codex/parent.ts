import { isAbsolute } from 'node:path'
import { z } from 'zod'
import { defaultCodexHome } from '../../config/codex-home.ts'
import type { Caller } from '../extension.ts'

/** The Codex thread behind a tool call. */
export interface Parent {
  threadId: string
  codexHome: string
  turnId: string | null
  callId: string
  /** Whether it is `codex exec`, which ends with its turn. */
  oneTurn: boolean
}

const id = z.string().min(1).max(200)
const codexMeta = z.object({
  threadId: id,
  callId: id.catch(''),
  'x-codex-turn-metadata': z.object({ turn_id: id, turn_trigger: z.unknown().optional() }).optional().catch(undefined),
})

/** Undefined for any caller but Codex. */
export function parentOf({ meta, codexHome }: Caller): Parent | undefined {
  const { data } = codexMeta.safeParse(meta)
  return (
    data && {
      threadId: data.threadId,
      codexHome: codexHome && isAbsolute(codexHome) ? codexHome : defaultCodexHome(),
      turnId: data['x-codex-turn-metadata']?.turn_id ?? null,
      callId: data.callId,
      oneTurn: data['x-codex-turn-metadata']?.turn_trigger === 'exec',
    }
  )
}
