// Copies that lie over a template. Real git and real mounts, where the test plays the runs.
import fs from 'node:fs'
import { dirname, join } from 'node:path'
import * as fc from 'fast-check'
import { describe, expect, onTestFinished, test } from 'vitest'
import { putInForce } from '../../src/agents/confinement/in-force.ts'
import { Staging } from '../../src/agents/workspace/staging.ts'
import { attempt } from '../../src/base/attempt.ts'
import { purgeAgentCopies } from '../../src/cli/commands/setup/purge.ts'
import { templateOf, templatesFolder } from '../../src/contract/copy-view.ts'
import { holdPlace } from '../../src/contract/placeholders.ts'
import { commitAll, readFiles, writeFiles } from '../kit/files.ts'
import { FakeClock } from '../kit/simulation/clock.ts'
import { byTools, openWorkspaces, project, sh, text, write } from '../support/workspaces.ts'

const isolated = { mode: 'isolated' }
const withTemplates = (options = {}) => openWorkspaces({ templateFiles: 0, ...options })
const templatesOf = (home) => attempt(() => fs.readdirSync(templatesFolder(`${home}-copies`))) ?? []

const PATHS = ['a', 'a/b', 'a/b/c', 'a/d', 'e', 'e/AGENTS.md', 'e/.codex/f', '目录/g', 'build', 'build/h', 'e/dist/i']
const change = fc.record({
  kind: fc.constantFrom('write', 'write', 'write', 'append', 'remove', 'remove', 'folder', 'link', 'chmod', 'touch'),
  path: fc.constantFrom(...PATHS),
  n: fc.nat(9),
})
const changes = fc.array(change, { maxLength: 4 })

/** Removes whatever is in the way. */
function perform(root, { kind, path, n }) {
  const place = join(root, path)
  const statOf = (one) => attempt(() => fs.lstatSync(one))
  for (const { index } of path.matchAll(/\//g)) {
    const parent = join(root, path.slice(0, index))
    if (statOf(parent)?.isDirectory() === false) fs.rmSync(parent)
  }
  if (['append', 'chmod', 'touch'].includes(kind)) {
    if (!statOf(place)?.isFile()) return
    if (kind === 'append') fs.appendFileSync(place, `more ${n}\n`)
    if (kind === 'chmod') fs.chmodSync(place, [0o600, 0o644, 0o755][n % 3])
    if (kind === 'touch') fs.utimesSync(place, 1e9 + n, 1e9 + n)
    return
  }
  fs.rmSync(place, { recursive: true, force: true })
  if (kind !== 'remove') fs.mkdirSync(kind === 'folder' ? place : dirname(place), { recursive: true })
  if (kind === 'write') fs.writeFileSync(place, `text ${n}\n`)
  if (kind === 'link') fs.symlinkSync(`nowhere-${n}`, place)
}

/** All that a folder shows, and which of its files have the time of the user's. */
function shownBy(folder, users) {
  const files = readFiles(folder)
  const timeOf = (root, path) => attempt(() => fs.lstatSync(Buffer.from(`${root}/${path}`, 'latin1')).mtimeMs)
  const dated = Object.keys(files).filter((path) => Math.abs(timeOf(folder, path) - timeOf(users, path)) < 0.01)
  const all = fs.readdirSync(folder, { recursive: true }).filter((path) => !/^\.git\b(?!ignore)/.test(path))
  return { files, dated: dated.sort(), all: all.sort() }
}

describe.skipIf(process.platform !== 'linux')('on Linux, a copy over a template', () => {
  test('shows what a whole copy does, whatever the user and the agents change', async () => {
    const round = fc.record({ user: changes, agent: changes, id: fc.constantFrom('x', 'y', 'z') })
    const seen = new Set()
    const start = fc.array(change, { minLength: 6, maxLength: 12 })
    const property = fc.asyncProperty(start, fc.array(round, { minLength: 3, maxLength: 5 }), async (first, rounds) => {
      const cwd = commitAll(project({ '.gitignore': 'build/\ndist/\n', 'a/b/c': 'old', 'a/d': 'old', '目录/g': 'old' }))
      for (const one of first) perform(cwd, one)
      const daemons = [withTemplates(), openWorkspaces()]
      const runs = { x: 0, y: 0, z: 0 }
      for (const { user, agent, id } of rounds) {
        for (const one of user) perform(cwd, one)
        // A file of the very millisecond in which a copy begins keeps the present time, and the two begin apart.
        const editedAt = Date.now()
        await expect.poll(() => Date.now(), { interval: 1 }).toBeGreaterThan(editedAt)
        const run = ++runs[id]
        const [layered, whole] = await Promise.all(daemons.map(({ begin }) => begin(id, cwd, { ...isolated, run })))
        const template = templateOf(layered.cwd)?.folder
        if (template) seen.add(seen.has(template) ? `shared in run ${Math.min(run, 2)}` : template)
        const shared = template && readFiles(template)
        expect(shownBy(layered.seen, cwd)).toEqual(shownBy(whole.cwd, cwd))
        const work = byTools(sh('./edit-files').calls, (folder) => agent.map((one) => perform(folder, one)))
        for (const one of [layered, whole]) one.work(work)
        const reports = await Promise.all([layered.end(), whole.end()])
        const [report, expected] = reports.map(({ copy, ...rest }) => ({ ...rest, isKept: Boolean(copy) }))
        expect(report).toEqual(expected)
        if (report.isKept) {
          const [{ files, all }, other] = [layered, whole].map((one) => shownBy(one.cwd, cwd))
          expect({ files, all }).toEqual({ files: other.files, all: other.all })
        }
        expect(template && readFiles(template)).toEqual(shared)
      }
    })
    const seed = Number(process.env.SEED ?? 1)
    await fc.assert(property, { seed, numRuns: Number(process.env.RUNS ?? 6), endOnFailure: true })
    expect([...seen]).toEqual(expect.arrayContaining(['shared in run 1', 'shared in run 2']))
  })

  test('has only the files that differ, and gets the rest with their times if its work waits', async () => {
    const cwd = project({ same: 'a', edited: 'a', redated: 'a', 'gone/file': 'a', 'its/file': 'a' })
    const { begin, apply } = withTemplates()
    await (await begin('first', cwd, isolated)).end()
    fs.rmSync(join(cwd, 'gone'), { recursive: true })
    fs.utimesSync(join(writeFiles(cwd, { edited: 'b' }), 'redated'), 1e9, 1e9)
    const run = await begin('second', cwd, isolated)
    expect(fs.readdirSync(run.cwd).filter((name) => fs.lstatSync(join(run.cwd, name)).isFile())).toEqual([
      'edited',
      'redated',
    ])
    run.work(sh('rm -r its; echo new >new'))
    expect(await run.end()).toMatchObject({ copy: run.cwd, files_changed: ['its/file', 'new'] })
    expect(shownBy(run.cwd, cwd)).toMatchObject({
      all: ['edited', 'new', 'redated', 'same'],
      dated: ['edited', 'redated', 'same'],
    })
    fs.appendFileSync(join(run.cwd, 'same'), ' and the caller')
    expect(text((await begin('third', cwd, isolated)).seen, 'same')).toBe('a')
    await apply('second')
    expect(Object.keys(readFiles(cwd))).toEqual(['edited', 'new', 'redated', 'same'])
    expect(text(cwd, 'same')).toBe('a and the caller')
  })

  test('keeps its work at a crash, and is then filled in', async () => {
    const cwd = project({ kept: 'a', removed: 'a' })
    const { begin, home, journal, workspaces: crashed } = withTemplates()
    const run = await begin('a', cwd, isolated)
    run.work(sh('rm removed; echo new >new'))
    // The crash comes while the daemon has the copy mounted.
    const reading = Promise.withResolvers()
    const view = crashed.folders.inView(run.cwd, () => reading.promise)
    onTestFinished(() => view)
    onTestFinished(reading.resolve)
    const { workspaces, review } = withTemplates({ home, journal })
    workspaces.recover(() => false)
    await workspaces.settled()
    expect(review.standing('a', 1)).toMatchObject({ place: 'copy', copy: run.cwd })
    expect(readFiles(run.cwd)).toEqual({ kept: '644 a', new: '644 new\n' })
    expect(workspaces.report('a', 1).files_changed).toEqual(['new', 'removed'])
    const entries = fs.readdirSync(dirname(run.cwd), { recursive: true })
    expect(entries.filter((path) => path.includes('view-'))).toEqual([])
  })

  test('is filled in with folders that its agent has closed', async () => {
    const cwd = project({ 'closed/inner/kept': 'a', 'fixed/kept': 'a', 'fixed/removed': 'a' })
    const { run } = withTemplates()
    const { copy } = await run('a', cwd, sh('rm fixed/removed; chmod 0 closed/inner closed; chmod 555 fixed'), isolated)
    const reopen = (path) => {
      const { mode } = fs.statSync(join(copy, path))
      fs.chmodSync(join(copy, path), 0o755)
      return mode & 0o777
    }
    expect(['closed', 'closed/inner', 'fixed'].map(reopen)).toEqual([0, 0, 0o555])
    expect([text(copy, 'closed/inner/kept'), fs.readdirSync(join(copy, 'fixed'))]).toEqual(['a', ['kept']])
  })

  test('is made anew for its check, though its agent has closed a folder', async () => {
    const cwd = project({ 'closed/kept': 'a' })
    const { workspaces } = withTemplates()
    const reservation = workspaces.reserve({ id: 'a', cwd, permission: 'workspace-write' }, 1, { needsCopy: true })
    const { cwd: copy } = await workspaces.before(reservation)
    const { inView } = workspaces.folders
    await inView(copy, async (seen) => sh('echo new >new; chmod 0 closed')(seen))
    await new Staging(workspaces, reservation).stage()
    expect(await inView(copy, async (seen) => readFiles(seen))).toEqual({ 'closed/kept': '644 a', new: '644 new\n' })
  })

  test('keeps its files when the state folder has been moved', async () => {
    const cwd = project({ kept: 'a' })
    const { begin, home, journal } = withTemplates()
    const first = await begin('a', cwd, isolated)
    first.work(write({ new: 'work' }))
    fs.renameSync(home, `${home}.moved`)
    const { run, workspaces } = withTemplates({ home: `${home}.moved`, journal })
    workspaces.recover(() => false)
    await workspaces.settled()
    expect(workspaces.report('a', 1).files_changed).toEqual(['new'])
    expect((await run('a', cwd, sh('cp kept again'), { run: 2 })).files_changed).toEqual(['again'])
  })

  test('does not count its files as deleted when the template has been removed', async () => {
    const cwd = project({ kept: 'a' })
    const { begin, run, workspaces } = withTemplates()
    await begin('holder', cwd)
    const lost = await begin('lost', cwd)
    lost.work(write({ new: 'work' }))
    fs.rmSync(templateOf(lost.cwd).folder, { recursive: true })
    await expect(lost.end()).rejects.toThrow('could not be mounted')
    expect(workspaces.report('lost', 1).note).toContain('could not be mounted')
    expect([readFiles(cwd), text(lost.cwd, 'new')]).toEqual([{ kept: '644 a' }, 'work'])
    expect(await run('next', cwd, sh('cp kept again'))).toMatchObject({ merged: true, files_changed: ['again'] })
  })

  test.for(['rm lib/kept', 'echo more >>lib/kept', 'touch lib/new'])(
    'gets a new template after `%s` in the old one',
    async (damage) => {
      const cwd = project({ 'lib/kept': 'a', 'AGENTS.md': '' })
      const { begin } = withTemplates()
      const first = await begin('first', cwd, isolated)
      const template = templateOf(first.cwd).folder
      await first.end()
      expect(templateOf((await begin('before', cwd, isolated)).cwd).folder).toBe(template)
      sh(damage)(template)
      const run = await begin('second', cwd, isolated)
      expect(templateOf(run.cwd).folder).not.toBe(template)
      expect(readFiles(run.seen)).toEqual(readFiles(cwd))
      expect((await run.end()).files_changed).toEqual([])
    },
  )

  test('is not read through a mount whose holder has been ended', async () => {
    const { begin, workspaces } = withTemplates()
    const run = await begin('a', project({ kept: 'a' }), isolated)
    const parentOf = (pid) => /^PPid:\s+(\d+)/m.exec(text(`/proc/${pid}/status`))[1]
    // As a signal to the daemon's whole process group does.
    const endHolder = async (seen) => {
      const pids = [seen.split('/')[2]]
      while (Number(parentOf(pids[0])) !== process.pid) pids.unshift(parentOf(pids[0]))
      for (const pid of pids) process.kill(Number(pid), 'SIGKILL')
      await expect.poll(() => fs.existsSync(seen)).toBe(false)
    }
    await expect(workspaces.folders.inView(run.cwd, endHolder)).rejects.toThrow('was lost')
  })

  test('does not get back a removed folder when a placeholder for it goes', async () => {
    const cwd = project({ 'docs/old': 'a', other: 'a' })
    const { begin } = withTemplates()
    await begin('first', cwd, isolated)
    fs.rmSync(join(cwd, 'docs'), { recursive: true })
    const run = await begin('second', cwd, isolated)
    const release = putInForce({ readOnly: [join(run.cwd, 'docs')], copy: { root: cwd, path: run.cwd } })
    holdPlace(join(run.seen, 'docs'))
    release()
    expect((await run.end()).files_changed).toEqual([])
  })

  test("is never taken for a user's folder that has layers beside it", async () => {
    const [around, secrets] = [project({ 'app/a': '' }), project({ key: 'secret' })]
    const [cwd, layer] = [join(around, 'app'), join(around, 'app.layers/forged')]
    fs.mkdirSync(layer, { recursive: true })
    for (const [name, place] of Object.entries({ at: cwd, lower: secrets })) fs.symlinkSync(place, join(layer, name))
    expect(fs.readdirSync((await withTemplates().begin('a', cwd, isolated)).seen)).toEqual(['a'])
  })

  test('gets a new template once the project has moved far, and the old one goes with its last copy', async () => {
    const clock = new FakeClock()
    const cwd = project({ a: 'a' })
    const { begin, run, workspaces, home } = withTemplates({ clock })
    const countAfterSweep = () => workspaces.retention.sweep().then(() => templatesOf(home).length)
    const old = await begin('old', cwd, isolated)
    writeFiles(cwd, Object.fromEntries(Array.from({ length: 501 }, (_, n) => [`many/${n}`, ''])))
    await run('new', cwd, write({}), isolated)
    expect(await countAfterSweep()).toBe(2)
    await old.end()
    expect(await countAfterSweep()).toBe(1)
    await clock.advance(25 * 3_600_000)
    expect(await countAfterSweep()).toBe(0)
    await run('collected', cwd, write({}), isolated)
    await workspaces.collect(() => true)
    expect(templatesOf(home)).toEqual([])
  })

  test('keeps its template through a purge, which removes the others', async () => {
    const { begin, run, home, journal } = withTemplates()
    await run('spent', project({ a: 'a' }), write({}), isolated)
    const open = await begin('open', project({ b: 'b' }), isolated)
    journal.close()
    expect(purgeAgentCopies(home)).toEqual([dirname(open.cwd)])
    expect(templatesOf(home).map((name) => join(templatesFolder(`${home}-copies`), name))).toEqual([
      templateOf(open.cwd).folder,
    ])
  })
})
