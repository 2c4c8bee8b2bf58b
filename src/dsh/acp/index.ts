// Our extension to `dsh --profile acp`. From DSH's public events it tells the daemon what ACP leaves out: tokens,
// subagents' work, and whether an idle agent is waiting for something. It also offers ChatGPT as a model.
import { attempt } from '../../base/attempt.ts'
import { ACP_NOTICE, type AcpNotice } from '../../contract/agents-acp.ts'
import { readLogEvent } from '../../contract/agents-log.ts'
import { providerLoader } from '../host/choices.ts'
import type { Untyped } from '../services.ts'

export const name = 'dsh-fusion-acp'

/** A subagent reports to its parent soon after it rests. One that DSH keeps for longer has nothing more to say. */
const REPORT_MS = 5000

/** One write is one line, so it cannot fall inside a message of DSH's. */
function send(params: AcpNotice): void {
  process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', method: ACP_NOTICE, params })}\n`)
}

function runningJobs(ctx: Untyped, agent: Untyped): string[] {
  // Versions differ in whether they know a job's owner as an agent or by its id.
  const listed: Untyped[] = [agent.id, agent].flatMap((owner) => attempt(() => ctx.get('jobs').list(owner)) ?? [])
  const running = listed.filter((job) => (job.owner ?? job.ownerSession) === agent.id && job.status === 'running')
  return [...new Map(running.map((job) => [job.id, job.label])).values()]
}

function report(ctx: Untyped): void {
  /** For each live session, the one that ACP opened: itself, or the one that it descends from. */
  const roots = new Map<string, string>()
  const agents = new Map<string, Untyped>()
  /** The subagents that will yet wake their parent, each with the timer that runs while it rests. */
  const awaited = new Map<string, NodeJS.Timeout | undefined>()

  const tell = (id: string): void => {
    const agent = agents.get(roots.get(id) ?? '')
    if (!agent) return
    const notices: Untyped[] = agent.inbox?.nextStep ?? []
    send({
      type: 'state',
      sessionId: agent.id,
      idle: agent.status === 'idle',
      unread: notices.some(({ source }) => [source?.kind, source?.plugin].includes('tool-jobs')),
      jobs: runningJobs(ctx, agent),
      subagents: [...awaited.keys()].filter((child) => roots.get(child) === agent.id).length,
      permission: attempt(() => ctx.get('sandboxPolicy').resolve({ session: agent.session }).mode),
    })
  }
  const stopAwaiting = (id: string): void => {
    clearTimeout(awaited.get(id))
    if (awaited.delete(id)) tell(id)
  }
  const changed = ({ agent }: Untyped): void => {
    const { id } = agent
    agents.set(id, agent)
    if (roots.get(id) !== id) {
      clearTimeout(awaited.get(id))
      const rests = agent.status === 'idle' && runningJobs(ctx, agent).length === 0
      awaited.set(id, rests ? setTimeout(stopAwaiting, REPORT_MS, id).unref() : undefined)
    }
    tell(id)
  }

  ctx.on('session/created', ({ id, header }: Untyped) => void roots.set(id, roots.get(header.parentSession) ?? id))
  ctx.on('session/event', ({ id }: Untyped, raw: unknown) => {
    const [sessionId, event] = [roots.get(id), readLogEvent(raw)]
    if (sessionId && event) send({ type: 'log', sessionId, event, child: id === sessionId ? undefined : id })
  })
  ctx.on('agent/created', changed)
  ctx.on('agent/status', changed)
  // If the message wakes the agent, it does so before this turn of the event loop is over.
  ctx.on('agent/inbox/inserted', ({ agent }: Untyped) => void setImmediate(tell, agent.id))
  ctx.on('agent/disposed', ({ agent }: Untyped) => {
    // A subagent's end wakes its parent a few promises later.
    setImmediate(() => {
      if (agents.get(agent.id) !== agent) return
      stopAwaiting(agent.id)
      agents.delete(agent.id)
      roots.delete(agent.id)
    })
  })
}

async function offerChatGpt(ctx: Untyped): Promise<void> {
  await ctx.get('loader')?.await()
  await providerLoader({ ctx, llm: ctx.get('llm') })('fusion')
}

export function apply(ctx: Untyped): void {
  report(ctx)
  offerChatGpt(ctx)
    .catch((error) => console.error(`dsh-fusion could not add ChatGPT to DSH's models: ${error}`))
    .then(() => send({ type: 'ready' }))
}
