import { expect } from 'vitest'
import { startBrain } from '../support/brain.ts'

export { act, final, read, shell } from '../kit/dsh/decisions.ts'

export const textsOf = ({ entries }, role) => entries.flatMap((entry) => (entry.role === role ? entry.text : []))

/** The states of the daemon's requests, oldest first. */
export const statesOf = async (daemon) =>
  (await daemon.control('GET', '/v1/requests')).map(({ state }) => state).reverse()

/**
 * A Brain that the daemon has heard from, so that DSH has no wait to report.
 * `script` is a function of the snapshot, or the decisions in order. `problems` collects what was found invalid.
 */
export async function brainWith(daemon, script, options) {
  const count = async () => (await daemon.control('GET', '/v1/overview')).routes.flatMap(({ brains }) => brains).length
  const before = await count()
  const problems = []
  const decide = (snapshot, problem) => {
    if (problem) problems.push(problem)
    return Array.isArray(script) ? script.shift() : script(snapshot)
  }
  const { snapshots } = startBrain(daemon, decide, options)
  await expect.poll(count).toBeGreaterThan(before)
  return { snapshots, problems }
}
