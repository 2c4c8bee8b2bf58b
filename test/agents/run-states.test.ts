// A run's states, one case at a time, with a scripted host. run-simulation.test.ts mixes them at random.
import { readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { writeFiles } from '../kit/files.ts'
import { CALLER, RunWorld } from '../kit/runs/world.ts'
import { tempFolder } from '../support/daemon.ts'
import { journalText } from '../support/disk.ts'

async function openWorld(config = {}) {
  const [world, cwd] = [new RunWorld(join(tempFolder(), 'state'), config), tempFolder()]
  await world.start()
  onTestFinished(() => world.stop())
  const settled = (value) => world.settle().then(() => value)
  return Object.assign(world, {
    cwd,
    begin: async (task, order = {}) => settled((await world.agents.tasks.start({ task, cwd, ...order }, CALLER)).id),
    send: async (id, text, mode) => settled(await world.agents.tasks.send(id, text, mode, CALLER)),
    stateOf: (id) => world.agents.runs.of(id)[0]?.state,
    /** Has the host take the agent's task, if it has not yet, and answer. */
    async complete(id, answer = 'Done.') {
      const run = world.host.of(id)
      if (run.task === undefined) run.begin()
      run.finish(answer)
      await world.settle()
    },
    async end(how) {
      if (how === 'killed') world.kill()
      await world.restart()
    },
  })
}

test.for(['killed', 'stopped'])(
  'a steer for a run that waits for its folder outlasts a daemon that is %s',
  async (how) => {
    const world = await openWorld()
    const waiter = await world.begin('First.')
    await world.complete(waiter)
    const writer = await world.begin('Write.')
    world.host.of(writer).begin()
    await world.send(waiter, 'Second.', 'queue')
    expect(world.agents.reader.view(waiter).activity).toContain(`Waiting for agent ${writer}`)
    expect(await world.send(waiter, 'Keep the tests.', 'steer')).toMatchObject({ run: 2 })
    expect(world.stateOf(waiter)).toBe('waiting')

    await world.end(how)
    await world.complete(waiter)
    expect(world.read.at(-1)).toBe('Second.\n\nKeep the tests.')
    expect(world.agents.reader.result(writer, 1)).toMatchObject({ status: 'interrupted', crashed: true })
  },
)

test.for(['killed', 'stopped'])(
  "a run whose DSH was booting when the daemon was %s runs later, with none of the user's edits",
  async (how) => {
    const world = await openWorld()
    const id = await world.begin('Task.')
    await world.send(id, 'Steer.', 'steer')
    expect(world.stateOf(id)).toBe('preparing')
    writeFiles(world.cwd, { mine: '' })
    await world.end(how)
    await world.complete(id)
    expect(world.read).toEqual(['Task.\n\nSteer.'])
    expect(world.agents.reader.result(id, 1)).toMatchObject({ status: 'completed', files_changed: [] })
  },
)

test('after a kill, a steer that the agent had not read is its next run, and one that it had read is not', async () => {
  const world = await openWorld()
  const id = await world.begin('Task.')
  world.host.of(id).begin()
  await world.send(id, 'Read.', 'steer')
  world.host.of(id).step()
  await world.send(id, 'Unread.', 'steer')
  await world.end('killed')
  expect(world.agents.reader.result(id, 1)).toMatchObject({
    crashed: true,
    error: expect.stringContaining('is now run 2'),
  })
  await world.complete(id)
  expect(world.read).toEqual(['Task.', 'Read.', 'Unread.'])
})

test('a task that a kill kept from its agent goes back to the caller, whole and masked', async () => {
  const world = await openWorld()
  const secret = 'sk-0123456789abcdef0123456789abcdef'
  const middle = Array.from({ length: 2000 }, (_, line) => `Line ${line}.`).join('\n')
  const id = await world.begin(`Use KEY=${secret}\n${middle}`)
  await world.send(id, 'Steer.', 'steer')
  world.killIn = 'hosted'
  world.host.of(id).begin()
  await world.restart()
  const result = world.agents.reader.result(id, 1)
  expect([world.read, world.host.live.size]).toEqual([[], 0])
  expect(result).toMatchObject({ crashed: true, unseen: expect.stringMatching(/^Use KEY=.*\[…].*Steer\.$/s) })
  expect(JSON.stringify(result).length).toBeLessThan(8000)
  const whole = readFileSync(result.full_result, 'utf8')
  expect(whole).toContain(`${middle}\n\nSteer.`)
  expect(whole + journalText(world.home)).not.toContain(secret)
})

test('a steer does not run without the task that a crash kept from its agent', async () => {
  const world = await openWorld()
  const id = await world.begin('Task.')
  const run = world.host.of(id)
  run.assignment.takeTask()
  await world.send(id, 'Steer.', 'steer')
  run.crash()
  await world.settle()
  expect(world.agents.reader.view(id).run).toBe(1)
  expect(world.agents.reader.result(id, 1)).toMatchObject({ crashed: true, unseen: 'Task.\n\nSteer.' })
})

test('a run that only answers waits for the disk when it is queued, sent and ended, and at no other time', async () => {
  const world = await openWorld()
  const { journal } = world
  const write = journal.run.bind(journal)
  const FULL = 2
  let waits = 0
  vi.spyOn(journal, 'run').mockImplementation((sql, ...values) => {
    const commits = sql === 'COMMIT' || !(journal.inTransaction || sql.startsWith('BEGIN'))
    if (commits && journal.value('PRAGMA synchronous') === FULL) waits++
    return write(sql, ...values)
  })
  const id = await world.begin('Task.', { permission: 'read-only' })
  world.host.of(id).begin()
  world.host.of(id).assignment.record([{ kind: 'message', text: 'Done.' }])
  await world.complete(id)
  expect(waits).toBe(3)
})

test('a kill after the answer keeps the answer, and leaves the work in its copy', async () => {
  const world = await openWorld()
  await world.begin('Hold the folder.')
  const id = await world.begin('Task.')
  writeFiles(world.host.of(id).assignment.agent.cwd, { made: '' })
  world.killIn = 'landing'
  await world.complete(id, 'The answer.')
  await world.restart()
  expect(world.agents.reader.result(id, 1)).toMatchObject({
    answer: 'The answer.',
    files_changed: ['made'],
    merged: false,
  })
  await world.agents.review.apply(id, undefined, 'stop', () => {})
  expect(readdirSync(world.cwd)).toEqual(['made'])
})

test.for(['boots', 'works'])(
  'a host that hangs while it %s keeps no run past its deadline or its stop',
  async (when) => {
    const world = await openWorld({ maxSeconds: 60, maxRunning: 2 })
    const [timed, stopped] = [await world.begin('One.'), await world.begin('Two.', { permission: 'read-only' })]
    const queued = await world.begin('Three.')
    const hung = [...world.host.live]
    for (const run of hung) {
      if (when === 'works') run.begin()
      run.isDeaf = true
    }
    const interrupted = world.agents.interrupt(stopped)
    await world.pass(15)
    expect(await interrupted).toMatchObject({ status: 'interrupted' })
    expect(world.agents.reader.result(stopped, 1).error).toContain('DSH did not stop the run in 15 s')
    expect(world.stateOf(queued)).toBe('preparing')

    await world.pass(59)
    expect(world.agents.reader.result(timed, 1)).toBeUndefined()
    await world.pass(1)
    expect(world.agents.reader.result(timed, 1)).toMatchObject({ status: 'limit_reached' })
    expect(hung.map((run) => run.wasAbandoned)).toEqual([true, true])
    // A host that wakes up late gets no task, and changes no result.
    for (const run of hung) expect(() => run.assignment.takeTask()).toThrow('stopped')
    hung[0].assignment.record([{ kind: 'message', text: 'Late.' }])
    expect(world.agents.reader.events(timed, 0, 10).at(-1).kind).toBe('end')
  },
)

test('a steer that the host never answers fails in time, and says that its fate is not known', async () => {
  const world = await openWorld()
  const id = await world.begin('Task.')
  world.host.of(id).begin()
  world.host.of(id).isDeaf = true
  const failed = expect(world.send(id, 'Steer.', 'steer')).rejects.toThrow('may or may not get the steer')
  await world.pass(15)
  await failed
})

test('a stop outlasts a kill, so the run does not begin again', async () => {
  const world = await openWorld()
  const id = await world.begin('Task.')
  world.host.of(id).isDeaf = true
  world.agents.runs.stop(id, 'interrupt')
  await world.end('killed')
  expect(world.agents.reader.result(id, 1)).toMatchObject({ status: 'interrupted' })
  expect([world.agents.reader.result(id, 1).crashed, world.host.live.size]).toEqual([undefined, 0])
})

test('a journal that fails for a while loses neither the result nor the checkpoint', async () => {
  const world = await openWorld()
  const id = await world.begin('Task.')
  const run = world.host.of(id)
  run.begin()
  run.write('made', '')
  const full = vi.spyOn(world.journal, 'run').mockImplementation(() => {
    throw new Error('The disk is full.')
  })
  run.finish('Done.')
  await world.clock.advance(10_000)
  expect(world.stateOf(id)).toBe('hosted')
  full.mockRestore()
  await world.pass(3)
  expect(world.agents.reader.result(id, 1)).toMatchObject({ answer: 'Done.', files_changed: ['made'] })
})

test('a queued task is whole for its agent and unreadable in the journal, and fails aloud once its key is lost', async () => {
  const world = await openWorld({ maxRunning: 1 })
  const secret = 'sk-0123456789abcdef0123456789abcdef'
  const [kept, lost] = [await world.begin(`Use KEY=${secret}`), await world.begin('Another.')]
  await world.end('killed')
  expect(journalText(world.home)).not.toContain(secret)
  await world.complete(kept)
  expect(world.read).toEqual([`Use KEY=${secret}`])

  rmSync(join(world.home, 'agents', 'task-key'))
  await world.end('stopped')
  expect(world.agents.reader.result(lost, 1)).toMatchObject({
    status: 'error',
    next: expect.stringContaining('whole task'),
  })
})
