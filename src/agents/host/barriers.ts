import { attempt } from '../../base/attempt.ts'
import { exceeds, type Permission } from '../../contract/agents.ts'
import type { GuardOrder } from '../../contract/agents-guard.ts'
import type { Confinement } from '../../contract/agents-host.ts'
import type { Assignment } from '../execution.ts'
import type { LiveDsh } from './launch.ts'
import type { HostOptions } from './options.ts'
import type { OpenSession } from './sessions.ts'

/** Between runs the conversation is the user's. If they have lowered its permission in DSH, that holds. */
async function permissionFor(dsh: LiveDsh, session: OpenSession, { agent, admit }: Assignment): Promise<Permission> {
  // A caller has since named a permission that the session has not had yet, and that is the later word.
  const isNewlyGranted = agent.grantedRun > agent.savedRun
  if (!session.resumed || isNewlyGranted) return agent.permission
  const inDsh = await dsh.extension.call('permission', { sessionId: session.sessionId })
  if (!exceeds(agent.permission, inDsh)) return agent.permission
  admit(inDsh)
  return inDsh
}

/**
 * What the guard is to hold a session to, for a task and for a check alike. Call this as DSH begins to open the session:
 * the barriers for the agent's own permission are worked out meanwhile. The function returned takes the open session.
 */
export function prepareOrder(
  dsh: LiveDsh,
  assignment: Assignment,
  options: HostOptions,
): (session: OpenSession) => Promise<GuardOrder> {
  const { agent } = assignment
  const confine = (permission: Permission): Confinement =>
    options.confinement({ ...assignment, agent: { ...agent, permission } })
  // A failure comes again below, where the caller has a session to close.
  const expected = attempt(() => confine(agent.permission))
  return async (session) => {
    const permission = await permissionFor(dsh, session, assignment)
    const confinement = (permission === agent.permission && expected) || confine(permission)
    return { sessionId: session.sessionId, cwd: agent.cwd, permission, confinement }
  }
}
