import { statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { final, user } from '../support/asker.ts'
import { startCore } from '../support/core.ts'
import { tempFolder } from '../support/daemon.ts'

/** What ten steps of one session add to the journal's log, in a chat that holds `others` too. */
async function bytesOfSteps(others) {
  const path = join(tempFolder(), 'journal.sqlite')
  const world = startCore({ path })
  const chat = world.chat()
  let reply = chat.wait()
  async function step(session) {
    session.entries.push(user('Go on.'))
    await session.ask()
    await chat.read(reply)
    reply = chat.submit(final())
  }
  for (let count = 0; count < others; count++) await step(world.session(`other ${count}`))
  const session = world.session()
  for (let count = 0; count < 3; count++) await step(session)
  expect(world.core.brains.load()[0].held.bases).toHaveLength(others + 1)
  world.journal.exec('PRAGMA wal_checkpoint(TRUNCATE); PRAGMA wal_autocheckpoint = 0')
  for (let count = 0; count < 10; count++) await step(session)
  return statSync(`${path}-wal`).size
}

test('a step writes little more in a chat that holds many sessions', async () => {
  expect((await bytesOfSteps(30)) / (await bytesOfSteps(0))).toBeLessThan(1.3)
})
