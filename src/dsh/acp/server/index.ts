// The ACP server for DSH 0.1, which ships none that can resume or close a session. Tested against 0.1.0-rc.8, and read
// against 0.1.1-rc.2. It has the part of the protocol that the daemon needs. It sends no `session/update`, since the
// notices of our extension hold all that those would.
import { randomUUID } from 'node:crypto'
import type { InitializeResponse } from '@agentclientprotocol/sdk'
import { z } from 'zod'
import { dispatcher } from '../../../base/fetch.ts'
import { jsonLines } from '../../../base/lines.ts'
import { onFirstUse } from '../../../base/on-first-use.ts'
import { namesProxy } from '../../../base/proxy.ts'
import { RpcPeer } from '../../../base/rpc.ts'
import {
  ACP_VERSION,
  noteMetaSchema,
  OUR_META,
  type ServerConfig,
  sessionMetaSchema,
} from '../../../contract/agents-acp.ts'
import type { Context } from '../../services.ts'
import { loadWhenNeeded } from '../providers.ts'
import { importPackage } from './packages.ts'
import { Sessions } from './sessions.ts'

export const name = 'dsh-fusion-acp-server'

/** Time to save sessions, and short of the time that the next DSH takes to boot. */
const EXIT_GRACE_MS = 800

const INITIALIZED: InitializeResponse = {
  protocolVersion: ACP_VERSION,
  agentCapabilities: { sessionCapabilities: { resume: {}, close: {} } },
}

const named = z.object({ sessionId: z.string() })
const opening = z.object({ cwd: z.string(), _meta: z.object({ [OUR_META]: sessionMetaSchema }) })
const resuming = opening.extend(named.shape)
const block = z.object({ text: z.string(), _meta: z.object({ [OUR_META]: noteMetaSchema }).optional() })
const prompting = named.extend({ prompt: z.array(block) })

/** DSH saves its sessions and exits on this signal. */
function exit(): void {
  process.emit('SIGTERM', 'SIGTERM')
  setTimeout(() => process.exit(), EXIT_GRACE_MS)
}

export function apply(ctx: Context, { resolveFrom, leftOut }: ServerConfig): void {
  if (leftOut) loadWhenNeeded(ctx, () => importPackage(resolveFrom, leftOut))
  const sessions = onFirstUse(() => Sessions.load(ctx, resolveFrom))
  const peer = new RpcPeer(jsonLines(process.stdin), process.stdout, {
    async initialize() {
      // DSH calls its models with the global `fetch`. This process is ours, so they get our rule for proxies.
      if (namesProxy(process.env)) (await import('undici')).setGlobalDispatcher(await dispatcher())
      await sessions()
      return INITIALIZED
    },
    async 'session/new'(params) {
      const { cwd, _meta } = opening.parse(params)
      const sessionId = _meta[OUR_META].sessionId || `session-${randomUUID()}`
      await (await sessions()).create(sessionId, cwd, _meta[OUR_META])
      return { sessionId }
    },
    async 'session/resume'(params) {
      const { sessionId, cwd, _meta } = resuming.parse(params)
      await (await sessions()).resume(sessionId, cwd, _meta[OUR_META])
      return {}
    },
    async 'session/prompt'(params) {
      const { sessionId, prompt } = prompting.parse(params)
      const session = (await sessions()).get(sessionId)
      let task = ''
      for (const { text, _meta } of prompt) {
        if (_meta) session.addNote(_meta[OUR_META].note)
        else task += text
      }
      return { stopReason: await session.prompt(task) }
    },
    'session/cancel': async (params) => (await sessions()).get(named.parse(params).sessionId).cancel(),
    async 'session/close'(params) {
      await (await sessions()).close(named.parse(params).sessionId)
      return {}
    },
  })
  // The input ends when the daemon lets go of it, and when the daemon dies.
  peer.closed.then(exit)
}
