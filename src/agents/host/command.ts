// A command of the daemon's own in an agent's sandbox, with no model.
import type { Executed } from '../../contract/agents-acp.ts'
import { putInForce } from '../confinement/in-force.ts'
import type { Command } from '../execution.ts'
import { prepareOrder } from './barriers.ts'
import { DEADLINE_MS } from './dsh-process.ts'
import type { LiveDsh } from './launch.ts'
import type { HostOptions } from './options.ts'
import { closeSession, openSession } from './sessions.ts'

/** The guard holds sessions, so the agent's is opened for the time of the command. Nothing is added to it. */
export async function runCommand(dsh: LiveDsh, command: Command, options: HostOptions): Promise<Executed> {
  const { assignment, sessionCwd, line, signal } = command
  const { extension, process } = dsh
  signal.throwIfAborted()
  const opening = openSession(dsh, { ...assignment.agent, cwd: sessionCwd })
  const orderFor = prepareOrder(dsh, assignment, options)
  const session = await opening
  const { sessionId } = session
  const over = new AbortController()
  let liftConfinement = (): void => {}
  try {
    const order = await orderFor(session)
    liftConfinement = putInForce(order.confinement)
    await extension.call('begin', { ...order, maxSteps: 0 })
    signal.throwIfAborted()
    const executed = extension.call('execute', { sessionId, command: line })
    const stop = (): void => {
      extension.call('kill', { sessionId }).catch(() => {})
      process.within(DEADLINE_MS.stop, `stop the check of agent ${assignment.agent.id}`, executed).catch(() => {})
    }
    signal.addEventListener('abort', stop, { signal: over.signal })
    return await executed
  } finally {
    over.abort()
    await closeSession(dsh, sessionId)
    liftConfinement()
  }
}
