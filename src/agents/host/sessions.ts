// Opening DSH's sessions over ACP, and finding those that it has stored.
import { hash } from 'node:crypto'
import type { SessionConfigOption, SessionInfo } from '@agentclientprotocol/sdk'
import { FusionError } from '../../base/errors.ts'
import { OUR_META, type SessionMeta } from '../../contract/agents-acp.ts'
import type { Assignment } from '../execution.ts'
import { asSentence, isRefusal } from './dsh-process.ts'
import type { LiveDsh } from './launch.ts'

/** DSH's words for a provider that the profile lacks. */
const NO_PROVIDER = 'no adapter registered'

export interface OpenSession {
  sessionId: string
  options: SessionConfigOption[]
  resumed: boolean
}

interface Stored {
  sessionId: string
  cwd: string
  _meta?: Record<string, unknown>
}

/** The conversation under which DSH Web 0.1 lists the agents of a workspace. */
export function parentOf(workspace: string): SessionMeta['parent'] {
  return { sessionId: `session-agents-${hash('sha256', workspace).slice(0, 24)}`, cwd: workspace }
}

/** Says why DSH would not resume a session, with the fix that fits. */
function cannotResume(sessionId: string, reason: string): FusionError {
  if (reason.includes('not resumable')) {
    const problem = `DSH no longer has the conversation ${sessionId}. It was deleted, or DSH_HOME has changed.`
    return new FusionError('not_found', problem, 'Start a new agent.')
  }
  const problem = `DSH cannot reopen the conversation: ${asSentence(reason)}`
  if (/already (owned|active)/.test(reason)) {
    const fix = 'Only one DSH may write a conversation at a time. If DSH Web or Desktop has it open, quit that first.'
    return new FusionError('conflict', problem, fix)
  }
  if (reason.includes(NO_PROVIDER)) {
    const fix =
      "A provider that you added in DSH Web belongs to Web's profile. Copy its row to cordis.patch.yml in DSH's home."
    return new FusionError('bad_config', problem, fix)
  }
  return new FusionError('bad_request', problem)
}

/** DSH 0.2 opens each session on the model that its profile names, before we can choose another. */
function cannotBegin({ problem }: FusionError): FusionError {
  const fix = 'Switch that provider on in your DSH config, or name another in the row `acp` of the profile `acp`.'
  return new FusionError('bad_config', `DSH cannot open a conversation: ${asSentence(problem)}`, fix)
}

export async function resumeSession({ acp }: LiveDsh, stored: Stored): Promise<OpenSession> {
  try {
    const { configOptions } = await acp.call('session/resume', { ...stored, mcpServers: [] })
    return { sessionId: stored.sessionId, options: configOptions ?? [], resumed: true }
  } catch (error) {
    throw isRefusal(error) ? cannotResume(stored.sessionId, error.problem) : error
  }
}

/** Resumes the agent's session, or makes one if it has none yet. */
export async function openSession(dsh: LiveDsh, agent: Assignment['agent']): Promise<OpenSession> {
  const { sessionId, cwd, provider, model, effort, preset, name, workspace } = agent
  const _meta = { [OUR_META]: { sessionId, provider, model, effort, preset, name, parent: parentOf(workspace) } }
  try {
    if (sessionId) return await resumeSession(dsh, { sessionId, cwd, _meta })
  } catch (error) {
    // A run that was cut short may have ended before DSH 0.1 had saved its session.
    const mayBeUnsaved = dsh.kind === 'plugin' && agent.savedRun === 0
    if (!(mayBeUnsaved && isRefusal(error) && error.code === 'not_found')) throw error
  }
  const made = await dsh.acp.call('session/new', { cwd, mcpServers: [], _meta }).catch((error) => {
    throw dsh.kind === 'acp' && isRefusal(error) && error.problem.includes(NO_PROVIDER) ? cannotBegin(error) : error
  })
  return { sessionId: made.sessionId, options: made.configOptions ?? [], resumed: false }
}

/** This ends its jobs and subagents, saves it, and lets another process write it. A failure changes no result. */
export async function closeSession({ acp, extension }: LiveDsh, sessionId: string): Promise<void> {
  await acp.call('session/close', { sessionId }).catch(() => {})
  acp.listeners.delete(sessionId)
  // The result need not wait for this: the line keeps its order, so it arrives before the next run's `begin`.
  extension.call('end', { sessionId }).catch(() => {})
}

export async function findStored({ acp }: LiveDsh, sessionId: string): Promise<SessionInfo> {
  const seen: SessionInfo[] = []
  let cursor: string | null | undefined
  do {
    const page = await acp.call('session/list', { cursor })
    const found = page.sessions.find((session) => session.sessionId === sessionId)
    if (found) return found
    seen.push(...page.sessions)
    cursor = page.nextCursor
  } while (cursor)
  const latest = seen.slice(0, 5).map((session) => `${session.sessionId} in ${session.cwd}`)
  const fix = `Its latest: ${latest.join('; ') || 'none'}.`
  throw new FusionError('not_found', `DSH has no stored conversation "${sessionId}".`, fix)
}
