import { expect, test } from 'vitest'
import { startWeb } from '../support/dsh.ts'
import { serveHere } from '../support/serve-here.ts'
import { act, brainWith, final, textsOf } from './script.ts'
import { openSession } from './web-session.ts'

const STEPS = 6

/** A parent hands its work to a subagent and waits for it. Everyone else takes `STEPS` steps. */
function decide(snapshot) {
  const [task] = textsOf(snapshot, 'user')
  const results = textsOf(snapshot, 'result')
  if (task.startsWith('parent')) {
    const child = { description: 'Work', prompt: `child of ${task}`, run_in_background: false }
    return results.length === 0 ? act('subagent', child) : final(results[0])
  }
  return results.length < STEPS ? act('glob', { pattern: `${results.length}*` }) : final(`${task} is done`)
}

test.each([1, 3])("concurrent sessions and DSH's own subagents share %i chat(s)", async (chats) => {
  const daemon = await serveHere()
  const brains = []
  while (brains.length < chats) brains.push(await brainWith(daemon, decide, { repeatEvery: 0 }))
  const web = await startWeb(daemon.home)
  const tasks = ['solo 1', 'solo 2', 'parent 1', 'parent 2']
  const sessions = await Promise.all(tasks.map(() => openSession(web)))
  const answers = await Promise.all(sessions.map((session, index) => session.ask(tasks[index])))
  expect(answers.map(({ text }) => text)).toEqual([
    'solo 1 is done',
    'solo 2 is done',
    expect.stringContaining('child of parent 1 is done'),
    expect.stringContaining('child of parent 2 is done'),
  ])

  const snapshots = brains.flatMap((brain) => brain.snapshots)
  expect(snapshots).toHaveLength(4 * (STEPS + 1) + 2 * 2)
  // One for each of the six sessions, and a few for sessions that move to an idle chat.
  expect(snapshots.filter(({ full }) => full).length).toBeLessThanOrEqual(chats === 1 ? 6 : 12)
})
