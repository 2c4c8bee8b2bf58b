// What befalls a run while its work is checked. The host is scripted, and the journal and git are real.
import { existsSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { copiesFolder } from '../../src/contract/agents.ts'
import { commitAll, git, writeFiles } from '../kit/files.ts'
import { CALLER, RunWorld } from '../kit/runs/world.ts'
import { tempFolder } from '../support/daemon.ts'
import { project, text } from '../support/workspaces.ts'

async function open(config = {}) {
  const world = new RunWorld(join(tempFolder(), 'state'), config)
  await world.start()
  onTestFinished(() => world.stop())
  const cwd = commitAll(project({ a: 'first\n', '.gitignore': '*.swp\n' }))
  const start = async (order = {}) => {
    const { id } = await world.agents.tasks.start({ task: 'Go', cwd, check: 'test', ...order }, CALLER)
    await world.settle()
    return id
  }
  /** The agent takes what it is sent, writes these files and completes. */
  const work = async (id, files = {}) => {
    const hosted = world.host.of(id)
    hosted.begin()
    for (const [name, content] of Object.entries(files)) hosted.write(name, content)
    hosted.finish('Done.')
    await world.settle()
    return hosted.task
  }
  const exit = async (id, code) => {
    world.host.checkOf(id).exit(code)
    await world.settle()
  }
  /** An agent whose check is running on a new file `b`. */
  const checking = async () => {
    const id = await start()
    await work(id, { b: 'work' })
    return id
  }
  const copyOf = (id) => world.host.checkOf(id).command.assignment.agent.cwd
  const resultOf = (id, run = 1) => world.agents.reader.result(id, run)
  return { world, cwd, start, work, exit, checking, copyOf, resultOf, hasLanded: () => existsSync(join(cwd, 'b')) }
}

test('an edit of the folder during a check is checked too, unless git ignores the file', async () => {
  const { world, cwd, checking, exit, copyOf, resultOf, hasLanded } = await open()
  const id = await checking()
  expect(world.agents.reader.view(id)).toMatchObject({
    status: 'running',
    check: 'checking',
    activity: 'Checking: test',
  })
  await expect(world.agents.review.apply(id, undefined, 'stop', () => {})).rejects.toThrow(/busy/)
  writeFiles(cwd, { a: 'edited\n' })
  await exit(id, 0)
  expect([hasLanded(), text(copyOf(id), 'a'), text(copyOf(id), 'b')]).toEqual([false, 'edited\n', 'work'])
  writeFiles(cwd, { '.a.swp': '' })
  await exit(id, 0)
  expect(resultOf(id)).toMatchObject({ work: 'folder', files_changed: ['b'], check: { verdict: 'passed' } })
})

test('work waits if the folder changes under three checks, or is on another branch', async () => {
  const { cwd, checking, exit, start, work, resultOf, hasLanded } = await open()
  const outrun = await checking()
  for (const a of ['1', '2', '3']) {
    writeFiles(cwd, { a })
    await exit(outrun, 0)
  }
  expect(resultOf(outrun)).toMatchObject({ work: 'copy', check: { verdict: 'outdated', exit_code: 0 } })
  expect(resultOf(outrun).check.note).toContain('changed while it ran: a.')

  const [during, before] = [await checking(), await start()]
  git(cwd, 'switch', '-c', 'other')
  await exit(during, 0)
  await work(before, { b: 'work' })
  const note = expect.stringContaining('is now on branch other')
  expect(resultOf(during)).toMatchObject({ work: 'copy', check: { verdict: 'outdated', note } })
  expect(resultOf(before)).toMatchObject({ work: 'copy', answer: 'Done.', check: { verdict: 'not_run', note } })
  expect(hasLanded()).toBe(false)
})

test('a check waits for an agent in the folder itself, and runs again after an unchecked merge', async () => {
  const { world, start, work, checking, exit, copyOf, resultOf } = await open()
  const [inPlace, inCopy] = [await start({ check: undefined }), await start({ check: undefined })]
  const id = await checking()
  expect(world.agents.reader.view(id).activity).toBe(`Waiting for agent ${inPlace} to finish in this folder.`)
  await work(inPlace, { c: '' })
  await work(inCopy, { d: '' })
  expect(readdirSync(copyOf(id))).not.toContain('d')
  await exit(id, 0)
  expect(readdirSync(copyOf(id))).toEqual(expect.arrayContaining(['b', 'c', 'd']))
  await exit(id, 0)
  expect(resultOf(id).work).toBe('folder')
})

test('five agents that change the same line all land', async () => {
  const { world, cwd, start, work, exit, resultOf } = await open()
  const ids = []
  for (let count = 0; count < 5; count++) ids.push(await start())
  for (const id of ids) await work(id, { a: `${id}\n` })
  while (world.openRuns().length > 0) {
    const atWork = ids.find((id) => world.host.of(id))
    const checked = ids.find((id) => world.host.checkOf(id))
    if (checked) await exit(checked, 0)
    else {
      const marked = text(world.host.of(atWork).assignment.agent.cwd, 'a')
      expect(await work(atWork, { a: marked.replaceAll(/^[<=>]{7}.*\n/gm, '') })).toContain('conflicts with')
    }
  }
  expect(ids.map((id) => resultOf(id).work)).toEqual(Array(5).fill('folder'))
  expect([...new Set(text(cwd, 'a').trim().split('\n'))].sort()).toEqual(ids.toSorted())
})

test('a conflict that the agent does not settle goes back twice, and then waits', async () => {
  const { cwd, start, work, resultOf } = await open()
  const id = await start()
  writeFiles(cwd, { a: 'mine\n' })
  for (const files of [{ a: 'theirs\n' }, {}, {}]) await work(id, files)
  expect(resultOf(id)).toMatchObject({
    work: 'conflict',
    conflicts: ['a'],
    check: { verdict: 'not_run', sent_back: 2 },
  })
  expect(text(cwd, 'a')).toBe('mine\n')
})

test('an agent that keeps its place for its last conflict holds the others up only for a while', async () => {
  const { world, cwd, start, work, checking } = await open({ checkSeconds: 50 })
  const slow = await start()
  writeFiles(cwd, { a: 'mine\n' })
  for (const files of [{ a: 'theirs\n' }, {}]) await work(slow, files)
  const next = await checking()
  expect(world.host.checkOf(next)).toBeUndefined()
  await world.pass(50)
  expect(world.host.checkOf(next)).toBeDefined()
})

test('an agent that changed nothing is checked too, and can still do its task when it hears of the failure', async () => {
  const { start, work, exit, resultOf, hasLanded } = await open()
  const [idle, late] = [await start(), await start()]
  for (const id of [idle, late]) {
    await work(id)
    await exit(id, 1)
  }
  expect(await work(idle)).toContain('fails without your work too')
  await exit(idle, 1)
  expect(resultOf(idle)).toMatchObject({ files_changed: [], check: { verdict: 'failed', failed_before: true } })
  expect([resultOf(idle).work, resultOf(idle).next]).toEqual([undefined, expect.stringMatching(/^It changed no file/)])
  await work(late, { b: '' })
  await exit(late, 0)
  expect([resultOf(late).work, resultOf(late).files_changed, hasLanded()]).toEqual(['folder', ['b'], true])
})

test('what the agent has installed or built is there for the check, and what the check builds is not kept', async () => {
  const { world, cwd, start, work, exit, copyOf, resultOf } = await open()
  writeFiles(cwd, { '.gitignore': 'dist\ntarget\n' })
  const id = await start()
  await work(id, { 'dist/app': 'built', 'node_modules/new/index.js': '' })
  expect([text(copyOf(id), 'dist/app'), readdirSync(join(copyOf(id), 'node_modules'))]).toEqual(['built', ['new']])
  writeFiles(copyOf(id), { 'target/tests': '' })
  await exit(id, 0)
  expect(resultOf(id).note).not.toContain('target')
  expect(world.agents.review.products(id).map((path) => text(path, 'app'))).toEqual(['built'])
})

test('a steer ends the check, and the work goes back to the agent with it', async () => {
  const { world, checking, work, exit, resultOf, hasLanded } = await open()
  const id = await checking()
  expect(await world.agents.tasks.send(id, 'Add c too.', 'steer', CALLER)).toMatchObject({ run: 1 })
  await world.settle()
  expect([hasLanded(), await work(id, { c: '' })]).toEqual([false, 'Add c too.'])
  await exit(id, 0)
  expect(resultOf(id)).toMatchObject({ work: 'folder', files_changed: ['b', 'c'] })
  expect(resultOf(id).check.sent_back).toBeUndefined()
})

test('a stop ends a check and a wait in the queue, even if the host is deaf, and lands nothing', async () => {
  const { world, checking, resultOf, hasLanded } = await open()
  const [first, second, third] = [await checking(), await checking(), await checking()]
  expect(world.agents.reader.view(second).activity).toBe(`Waiting for agent ${first} in the merge queue.`)
  await world.agents.interrupt(second)
  await world.settle()
  expect(world.host.checks.size).toBe(1)
  world.host.checkOf(first).isDeaf = true
  const stopped = world.agents.interrupt(first)
  await world.settle()
  await world.pass(16)
  await stopped
  await world.settle()
  const check = { verdict: 'not_run', note: 'The run was interrupted.' }
  for (const id of [first, second]) expect(resultOf(id)).toMatchObject({ answer: 'Done.', work: 'copy', check })
  expect([hasLanded(), Boolean(world.host.checkOf(third))]).toEqual([false, true])
})

test("a check has its own deadline, and the agent's counts all its turns", async () => {
  const { world, start, work, exit, resultOf } = await open({ maxSeconds: 100, checkSeconds: 500 })
  const id = await start()
  await world.pass(60)
  await work(id, { b: '' })
  await world.pass(500)
  await exit(id, 0)
  world.host.of(id).begin()
  expect(world.read.at(-1)).toContain('stopped after 500 seconds (agents.checkSeconds)')
  await world.pass(40)
  expect(resultOf(id)).toMatchObject({ status: 'limit_reached', work: 'copy', check: { verdict: 'not_run' } })
})

test.each(['its work', 'the folder alone'])(
  'a kill during the check of %s keeps the work and the answer',
  async (what) => {
    const { world, cwd, checking, exit, copyOf, work, resultOf, hasLanded } = await open()
    const id = await checking()
    writeFiles(copyOf(id), { b: 'formatted', report: '' })
    if (what === 'the folder alone') {
      await exit(id, 1)
      expect(readdirSync(copyOf(id))).not.toContain('b')
    }
    world.host.checkOf(id).isDeaf = true
    await world.agents.tasks.send(id, 'Add c too.', 'steer', CALLER)
    world.kill()
    await world.restart()

    expect(resultOf(id)).toMatchObject({ status: 'completed', answer: 'Done.', work: 'copy', files_changed: ['b'] })
    expect(resultOf(id).check.note).toMatch(/daemon ended.*is now run 2/)
    expect([hasLanded(), readdirSync(copiesFolder(world.home))]).toEqual([false, [id]])
    expect(await work(id)).toBe('Add c too.')
    await exit(id, 0)
    expect([text(cwd, 'b'), existsSync(join(cwd, 'report'))]).toEqual(['work', false])
  },
)

test('a check is refused where it could not hold the work back', async () => {
  const { world, cwd, start, work, hasLanded } = await open()
  await expect(start({ permission: 'read-only' })).rejects.toThrow(/read-only agent has no work to check/)
  await expect(start({ workspace: 'shared' })).rejects.toThrow(/needs a copy/)
  await expect(start({ check: 'TOKEN=[dsh-fusion secret abcd1234] test' })).rejects.toThrow(/stands for a secret/)
  const inPlace = await start({ check: undefined })
  await work(inPlace)
  const followUp = world.agents.tasks.followUp(inPlace, { task: 'More', check: 'test' }, CALLER)
  await expect(followUp).rejects.toThrow(/works in your folder itself/)
  expect(world.agents.reader.view(inPlace).run).toBe(1)

  // No copy can be made, and the agent must not work in the folder instead.
  writeFileSync(copiesFolder(world.home), '')
  const id = await start()
  expect(world.agents.reader.result(id, 1)).toMatchObject({ status: 'error', check: { verdict: 'not_run' } })
  expect([world.read.length, hasLanded(), text(cwd, 'a')]).toEqual([1, false, 'first\n'])
})
