// The move of format 9's task files and work records into the journal. upgrade-9.test.ts uses what has been moved.
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { RunWorld } from '../kit/runs/world.ts'
import { tempFolder } from '../support/daemon.ts'
import { copyOfFormat9, withJournal } from './fixture.ts'

function format9() {
  const { home } = copyOfFormat9()
  const idOf = (name) => withJournal(home, (db) => db.prepare('SELECT id FROM agents WHERE name = ?').get(name).id)
  const ids = { fixer: idOf('fixer'), drafter: idOf('drafter'), indexer: idOf('indexer') }
  const world = new RunWorld(home)
  onTestFinished(() => world.stop())
  return { world, ids, folder: join(home, 'agents') }
}

test('files that a crash left after their move are not read again', async () => {
  const { world, ids, folder } = format9()
  const backup = tempFolder()
  const moved = ['work', 'queued']
  for (const name of moved) cpSync(join(folder, name), join(backup, name), { recursive: true })
  await world.start()
  await world.agents.review.undo(ids.fixer, {}, 'stop', () => {})
  await world.agents.tasks.send(ids.indexer, 'Sort it.', 'steer', { meta: {} })
  await world.stop()

  cpSync(backup, folder, { recursive: true })
  await world.start()
  expect(readdirSync(folder).filter((name) => moved.includes(name))).toEqual([])
  expect(world.agents.review.standing(ids.fixer, 1)).toMatchObject({ run: 1, place: 'undone' })
  world.host.of(ids.indexer).begin()
  expect(world.read).toEqual(['Finish the index.\n\nSort it.'])
})

test('a damaged record and a lost task are reported, their copy is kept, and the other agents go on', async () => {
  const { world, ids, folder } = format9()
  const record = join(folder, 'work', `${ids.drafter}.json`)
  const { copy } = JSON.parse(readFileSync(record, 'utf8'))
  writeFileSync(record, '{"id":')
  rmSync(join(folder, 'queued'), { recursive: true })
  await world.start()
  const { agents } = world
  await expect(agents.review.summary(ids.drafter, {})).rejects.toThrow(/agent_work.record is damaged/)
  await expect(agents.collect(100_000)).rejects.toThrow(/is damaged/)
  expect(readdirSync(copy)).toContain('notes.md')
  expect(agents.reader.result(ids.indexer, 2)).toMatchObject({
    status: 'error',
    next: expect.stringContaining('whole task'),
  })
  expect(agents.reader.view(ids.indexer).status).toBe('error')
  expect((await agents.review.summary(ids.fixer, {})).files).toHaveLength(2)
})
