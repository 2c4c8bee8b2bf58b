// `check` on real DSH. The states and their faults are in check-states.test.ts.
import { execFileSync, execSync } from 'node:child_process'
import { constants, existsSync, openSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { agentsTempFolder, copiesFolder } from '../../src/contract/agents.ts'
import { commitAll, readFiles, writeFiles } from '../kit/files.ts'
import { makeProject, PROJECTS } from '../kit/projects.ts'
import { SANDBOX_NODE, sharedAgents } from '../support/agents.ts'
import { cli } from '../support/daemon.ts'
import { bash } from '../support/deepseek.ts'
import { text } from '../support/workspaces.ts'

const SECRET = `ghp_${'a1B2c3D4e5F6'.repeat(3)}`
const isFeedback = (task) => task.startsWith('Your work was not merged')

/** A task is a command, and after `|||` the one to run each time that the work comes back. */
function script({ task, step, messages }) {
  const own = messages.findLast(({ role, content }) => role === 'user' && content?.startsWith('$ ')).content
  const command = own.slice(2).split('|||')[isFeedback(task) ? 1 : 0]
  return step === 0 && command ? bash(command) : 'All tests pass.'
}

describe.each(['plugin', 'acp'])('on the host %s', (host) => {
  const serve = sharedAgents({ host })

  test('a failure goes back to the agent, and the work lands once it passes, without what the check wrote', async () => {
    const { run, folder, model, home } = await serve(script)
    const cwd = commitAll(writeFiles(folder(), { value: 'good\n', other: 'mine\n' }))
    const check = 'echo junk >report; echo junk >>other; cat value; grep -q good value'
    const result = await run('$ echo bad >value; touch new ||| echo good again >value', { cwd, check })

    expect(result).toMatchObject({ status: 'completed', work: 'folder', files_changed: ['new', 'value'] })
    expect(result.check).toEqual({
      command: check,
      verdict: 'passed',
      exit_code: 0,
      output: 'good again',
      sent_back: 1,
    })
    expect(result.usage.steps).toBe(4)
    expect(result.patch).toContain('-good\n+good again')
    expect(Object.keys(readFiles(cwd)).sort()).toEqual(['new', 'other', 'value'])
    expect([text(cwd, 'value'), text(cwd, 'other')]).toEqual(['good again\n', 'mine\n'])
    expect(model.calls.at(-1).task).toMatch(/exit code was 1\..*Find the cause.*output:\nbad$/s)
    expect(readdirSync(copiesFolder(home))).toEqual([])
  })

  // Only bubblewrap can put a copy there.
  test.runIf(process.platform === 'linux')(
    "a check that names the project's own path sees the work, and then the folder alone",
    async () => {
      const { run, folder } = await serve(script)
      const cwd = writeFiles(folder(), { value: 'good\n' })
      const { check } = await run('$ echo bad >value', { cwd, check: `cat ${cwd}/value; grep -q good ${cwd}/value` })
      expect(check).toMatchObject({ verdict: 'failed', output: 'bad', failed_before: false })
    },
  )

  test("the check has the agent's sandbox and variables", async () => {
    const { run, folder, home } = await serve(script, { env: { COLOUR: 'teal' } })
    const [cwd, outside] = [writeFiles(folder(), { a: '' }), folder()]
    const probe = `echo $COLOUR key=$DEEPSEEK_API_KEY; touch ${outside}/x; cat ${home}/agents-token; echo >$TMPDIR/ok`
    const { check } = await run('$ echo 1 >a', { cwd, check: probe })
    expect(check).toMatchObject({ verdict: 'passed', output: expect.stringMatching(/^teal key=\n/) })
    expect(check.output).toMatch(/touch: cannot touch.*\ncat: .*agents-token/)
    expect(readdirSync(outside)).toEqual([])
  })

  test('a check that hangs is stopped, and counts as failed even if it then exits with 0', async () => {
    const { run, folder, model } = await serve(script, { checkSeconds: 1 })
    const cwd = writeFiles(folder(), { a: '' })
    const check = "trap 'exit 0' TERM; test -e b || exit 0; echo waiting; sleep 600 & wait"
    const result = await run('$ touch b ||| mv b c', { cwd, check })
    expect(result).toMatchObject({ files_changed: ['c'], check: { verdict: 'passed', sent_back: 1 } })
    expect(model.calls.at(-1).task).toMatch(/stopped after 1 seconds.*output:\nwaiting/s)
  })
})

describe('on real DSH', () => {
  const serve = sharedAgents()

  test.each(['workspace-write', 'danger-full-access'])(
    'with %s, nothing of a check outlives it or an interrupt',
    async (permission) => {
      const { run, call, folder, home } = await serve(script, { allowFullAccess: true })
      const cwd = writeFiles(folder(), { a: '' })
      // The pipe has a reader for as long as the check's child lives.
      const holder = 'mkfifo $TMPDIR/pipe; exec 9<>$TMPDIR/pipe; sleep 600 & touch $TMPDIR/held'
      const { agent_id, check } = await run('$ touch b', { cwd, permission, check: holder })
      const temp = join(agentsTempFolder(home), agent_id)
      const requireFree = () =>
        expect(() => openSync(join(temp, 'pipe'), constants.O_WRONLY | constants.O_NONBLOCK)).toThrow(/ENXIO/)
      expect(check.verdict).toBe('passed')
      requireFree()

      rmSync(join(temp, 'held'))
      await call('dsh_followup', { agent_id, task: '$ touch c', check: `${holder}; wait` })
      await expect.poll(() => existsSync(join(temp, 'held')), { timeout: 30_000 }).toBe(true)
      expect(await call('dsh_interrupt', { agent_id })).toMatchObject({ work: 'copy', check_state: 'not_run' })
      requireFree()
      expect(readdirSync(cwd)).toEqual(['a', 'b'])
    },
  )

  describe.runIf(process.platform === 'linux')('with a program that make builds beside its sources', () => {
    const check = 'make && ./run'
    const build = (cwd) => execSync(check, { cwd, encoding: 'utf8' })
    const sources = {
      Makefile: 'run: lib.c main.c more.c\n\tcc -o run lib.c main.c more.c\n',
      'lib.c': 'int total(void) { return 42; }\n',
      'main.c': 'int total(void);\nint main(void) { return total() != 42; }\n',
      'more.c': '\n',
    }

    test.each(['run', 'other'])('an earlier build does not pass for a broken edit, if git ignores %s', async (name) => {
      const { run, folder } = await serve(script)
      const cwd = commitAll(writeFiles(folder(), { ...sources, '.gitignore': name }))
      const result = await run('$ make; echo this is not C >lib.c', { cwd, check })
      expect(result).toMatchObject({ work: 'copy', check: { verdict: 'failed', failed_before: false } })
    })

    test("nor for another's later change, and the user's next build redoes what has landed", async () => {
      const { run, call, folder } = await serve(script)
      const cwd = commitAll(writeFiles(folder(), { ...sources, '.gitignore': 'run\n' }))
      const { agent_id } = await run('$ make; echo notes >notes', { cwd, workspace: 'isolated' })
      const checked = async () => {
        await call('dsh_followup', { agent_id, task: '$ true', check })
        return (await call('dsh_wait', { agent_id })).check.verdict
      }
      writeFiles(cwd, { 'lib.c': 'int sum(void) { return 42; }\n' })
      expect(await checked()).toBe('failed')

      writeFiles(cwd, sources)
      await run("$ make; echo 'int unused;' >more.c", { cwd, check })
      expect(build(cwd)).toContain('cc -o run')
    })
  })

  test.runIf(process.platform === 'linux')(
    "with full access, a check whose build has stored the project's path tests the work, and not the folder",
    async () => {
      const { run, folder } = await serve(script, { allowFullAccess: true })
      const { source, test: command } = PROJECTS.CMake
      const cwd = await makeProject(PROJECTS.CMake, folder(), { PATH: process.env.PATH })
      const before = readFiles(cwd)
      const order = { cwd, permission: 'danger-full-access', check: `git log --oneline && ${command}` }
      const { check } = await run(`$ echo this is broken >${source}`, order)
      expect(check).toMatchObject({ verdict: 'failed', failed_before: false })
      expect(readFiles(cwd)).toEqual(before)
    },
  )

  test("neither a build tool's own files nor a read-only folder that the check leaves keep work out", async () => {
    const { run, folder } = await serve(script)
    const built = ['build-debug/CMakeCache.txt', 'builddir/app', 'other/.ninja_log']
    const files = Object.fromEntries(built.map((path) => [path, 'old']))
    const cwd = writeFiles(folder(), { ...files, '.gitignore': 'build*\nother\n' })
    const check = 'mkdir fixture; touch fixture/a; chmod 555 fixture'
    const result = await run(`$ echo new | tee a ${built.join(' ')}`, { cwd, check })
    expect(result).toMatchObject({ work: 'folder', files_changed: ['a'] })
  })

  test('an apply of work that passed says what has changed since, in the folder or in the copy', async () => {
    const { run, call, folder } = await serve(script)
    const cwd = writeFiles(folder(), { a: '' })
    const agent_ids = ['one', 'two']
    for (const name of agent_ids) await run(`$ touch ${name}`, { cwd, name, workspace: 'isolated', check: 'true' })
    writeFiles((await call('dsh_wait', { agent_id: 'two' })).copy, { edited: '' })
    const { results } = await call('dsh_apply', { agent_ids })
    expect(results.map(({ next }) => next)).toEqual([
      undefined,
      'Its check passed before these changed, so run it on the folder: one, edited.',
    ])
  })

  test('work that passed can be applied after an edit of its copy, a commit of it and a gc', async () => {
    const { run, call, folder, home } = await serve(script)
    const cwd = commitAll(writeFiles(folder(), { a: '' }))
    execSync('git config user.name Test && git config user.email test@example.com', { cwd })
    const { agent_id, copy } = await run('$ touch new', { cwd, workspace: 'isolated', check: 'true' })
    writeFiles(copy, { edited: '' })
    await call('dsh_apply', { agent_id, branch: 'review' })
    await cli(home, ['agents', 'gc'])
    expect(await call('dsh_apply', { agent_id })).toMatchObject({
      files_changed: ['edited', 'new'],
      next: 'Its check passed before these changed, so run it on the folder: edited.',
    })
  })

  test('work that keeps failing waits, and every surface says so, also after it is applied by hand', async () => {
    const { run, call, folder, home, model } = await serve(script)
    const cwd = writeFiles(folder(), { a: 'ok\n' })
    const before = readFiles(cwd)
    const check = `seq 1000000; echo token=${SECRET}; grep -c ok a | tail -1`
    const result = await run('$ echo no >a ||| echo no >>a', { cwd, check, name: 'stubborn' })
    const { agent_id } = result

    expect(result).toMatchObject({ status: 'completed', answer: 'All tests pass.', work: 'copy', merged: false })
    expect(result.check).toMatchObject({ verdict: 'failed', exit_code: 1, failed_before: false, sent_back: 2 })
    expect(result.check.output).toMatch(/^999983\n.*1000000\ntoken=\[dsh-fusion secret.*\n0$/s)
    expect(result.next).toMatch(/^Its check failed/)
    expect(model.calls.filter(({ step }) => step === 0)).toHaveLength(3)
    expect(readFiles(cwd)).toEqual(before)
    expect(JSON.stringify([result, await call('dsh_events', { agent_id })])).not.toContain(SECRET)
    for (const name of readdirSync(home).filter((one) => one.startsWith('journal.sqlite'))) {
      expect(readFileSync(join(home, name), 'latin1')).not.toContain(SECRET)
    }
    expect((await call('dsh_list')).agents).toMatchObject([{ work: 'copy', check_state: 'failed' }])
    const waited = await cli(home, ['agents', 'wait', 'stubborn'])
    expect(waited).toMatchObject({ code: 8, stderr: expect.stringContaining('Check failed (exit 1): seq') })
    expect((await cli(home, ['agents', 'list'])).stdout).toContain('Waiting in its copy (Check failed)')
    expect((await cli(home, ['status'])).stdout).toContain(`Check failed. \`dsh-fusion agents result ${agent_id}`)

    expect(await call('dsh_apply', { agent_id })).toMatchObject({
      status: 'applied',
      next: 'This work failed its check.',
    })
    expect(await call('dsh_status', { agent_id })).toMatchObject({
      work: 'folder',
      check: { verdict: 'failed' },
      next: expect.stringMatching(/^This work failed its check/),
    })
  })

  test('a check that failed before the work is reported as that, and a follow-up keeps, changes or drops it', async () => {
    const { run, call, folder, model } = await serve(script)
    const cwd = writeFiles(folder(), { a: '' })
    const { agent_id, check, next } = await run('$ touch b', { cwd, check: 'test -e missing' })
    expect(check).toMatchObject({ verdict: 'failed', failed_before: true, sent_back: 1 })
    expect(next).toContain('fails without its work too')
    expect(model.calls.at(-1).task).toContain('It fails without your work too')

    const followUp = async (task, more = {}) => {
      await call('dsh_followup', { agent_id, task, ...more })
      return call('dsh_wait', { agent_id })
    }
    expect(await followUp('$ touch missing')).toMatchObject({ work: 'folder', check: { verdict: 'passed' } })
    expect(readdirSync(cwd)).toEqual(['a', 'b', 'missing'])
    expect(await followUp('$ touch c', { check: 'false' })).toMatchObject({ work: 'copy', check: { command: 'false' } })
    const unchecked = await followUp('$ true', { check: '' })
    expect([unchecked.work, unchecked.check, existsSync(join(cwd, 'c'))]).toEqual(['folder', undefined, true])
  })

  test('ten agents change one repository, and the check passes on the folder after each landing', {
    timeout: 300_000,
  }, async () => {
    const allBegun = Promise.withResolvers()
    const begun = new Set()
    const { call, folder } = await serve(async (request) => {
      // Each begins from the same files, so that none sees another's work.
      if (begun.add(request.task).size === 10) allBegun.resolve()
      await allBegun.promise
      return script(request)
    })
    const files = {
      'lib.mjs': 'export const total = () => 3\n',
      'main.test.mjs': "import { total } from './lib.mjs'\ntotal()\n",
      'colours.mjs': "export default ['red']\n",
      'sizes.mjs': 'export default [1]\n',
      'check.mjs': `import { readdirSync } from 'node:fs'
for (const name of readdirSync('.')) if (name.endsWith('.mjs') && name !== 'check.mjs') await import('./' + name)\n`,
    }
    const cwd = commitAll(writeFiles(folder(), files))
    const both = (file, one, two) =>
      [one, two].map((own) => `sed -i 's/]/, ${own}]/' ${file} ||| echo 'export default [${one}, ${two}]' >${file}`)
    const rename = 'sed -i s/total/sum/g lib.mjs *.test.mjs'
    const tasks = [
      ...both('colours.mjs', '"green"', '"blue"'),
      ...both('sizes.mjs', 2, 3),
      `${rename} ||| ${rename}`,
      `cp main.test.mjs caller.test.mjs ||| ${rename}`,
      ...[1, 2, 3, 4].map((n) => `echo 'export default ${n}' >part${n}.mjs`),
    ]
    const check = `${SANDBOX_NODE} check.mjs`
    const ids = []
    for (const task of tasks) ids.push((await call('dsh_start', { task: `$ ${task}`, cwd, check })).agent_id)
    const results = await Promise.all(ids.map((agent_id) => call('dsh_wait', { agent_id }, { timeout: 250_000 })))

    expect(results.map(({ work, check }) => `${work} ${check.verdict}`)).toEqual(Array(10).fill('folder passed'))
    const returns = (from, to) => results.slice(from, to).reduce((sum, { check }) => sum + (check.sent_back ?? 0), 0)
    expect([returns(0, 2), returns(2, 4), returns(4, 6), returns(6, 10)]).toEqual([1, 1, 1, 0])
    expect(text(cwd, 'colours.mjs') + text(cwd, 'sizes.mjs')).toMatch(/"green", "blue".*\n.*2, 3/)
    expect(text(cwd, 'caller.test.mjs')).toContain('sum()')

    // Undoing the landings from the last to the first passes through each state that the folder was in.
    const ends = await Promise.all(ids.map((agent_id) => call('dsh_events', { agent_id, limit: 200 })))
    const passedAt = ({ events }) => events.findLast(({ kind, exit_code }) => kind === 'check' && exit_code === 0).at
    for (const { agent_id } of ends.sort((a, b) => passedAt(b).localeCompare(passedAt(a)))) {
      execFileSync(process.execPath, ['check.mjs'], { cwd })
      expect(await call('dsh_undo', { agent_id })).toMatchObject({ status: 'undone' })
    }
    expect(
      Object.keys(readFiles(cwd))
        .map((name) => [name, text(cwd, name)])
        .sort(),
    ).toEqual(Object.entries(files).sort())
  })

  test('a result has the last lines of the final commands, whatever their code', async () => {
    const commands = ['echo first', 'echo second', '(echo 2 failing; exit 1) 2>&1 | tail', 'true', 'echo last']
    const { run } = await serve(({ step }) => (commands[step] ? bash(commands[step]) : 'All tests pass.'))
    const { commands: ran } = await run('Test')
    expect(ran.map(({ exit_code }) => exit_code)).toEqual([0, 0, 0, 0, 0])
    expect(ran.map(({ output }) => output)).toEqual([undefined, undefined, '2 failing', undefined, 'last'])
  })

  test('three tasks are delegated, two accepted and one rejected, in six calls', async () => {
    const { call, folder } = await serve(script)
    const cwd = writeFiles(folder(), { a: '' })
    const agent_ids = []
    for (const name of ['one', 'two', 'three']) {
      const order = { task: `$ echo ${name} >${name}`, cwd, workspace: 'isolated', check: 'test -e a' }
      agent_ids.push((await call('dsh_start', order)).agent_id)
    }
    const { results } = await call('dsh_wait', { agent_ids })
    const applied = await call('dsh_apply', { agent_ids: agent_ids.slice(0, 2) })
    const closed = await call('dsh_close', { agent_ids })

    expect(results.map(({ patch }) => patch.split('\n').at(-2))).toEqual(['+one', '+two', '+three'])
    expect(results[0]).toMatchObject({ check: { verdict: 'passed' }, next: expect.stringContaining('in `patch`') })
    expect(applied.results).toMatchObject([{ files_changed: ['one'] }, { files_changed: ['two'] }])
    expect(closed.results.map(({ status, work }) => `${status} ${work}`)).toEqual([
      'closed folder',
      'closed folder',
      'closed copy',
    ])
    expect(readdirSync(cwd)).toEqual(['a', 'one', 'two'])
  })

  test('a large patch is left to dsh_diff, a wrong id stops a call for several, and the commands take several too', async () => {
    const { run, call, folder, home } = await serve(script)
    const cwd = commitAll(writeFiles(folder(), { a: '' }))
    const large = await run('$ seq 5000 >b', { cwd, workspace: 'isolated', name: 'large' })
    expect([large.patch, large.next]).toEqual([undefined, expect.stringContaining('dsh_diff')])
    await run('$ echo other >b', { cwd, workspace: 'isolated', name: 'rival' })
    await expect(call('dsh_apply', { agent_ids: ['large', 'nobody'] })).rejects.toThrow(/No agent/)
    await expect(call('dsh_apply', { agent_ids: ['large', 'rival'], branch: 'x' })).rejects.toThrow(/one agent/)
    expect(readdirSync(cwd)).toEqual(['.git', 'a'])

    writeFiles(cwd, { '.git/config': `${text(cwd, '.git/config')}[user]\nname = Ann\nemail = ann@example.com\n` })
    const branched = await cli(home, ['agents', 'apply', 'rival', '--branch', 'try'])
    expect(branched.stdout).toMatch(/^Run 1 committed as \w+ on the new branch try: 1 file\.\n {2}b\n/)
    const applied = await cli(home, ['agents', 'apply', 'large', 'rival'])
    expect(applied).toMatchObject({ code: 2, stdout: expect.stringMatching(/applied: 1 file.*conflicts with/s) })
    expect((await cli(home, ['agents', 'close', 'large', 'rival'])).stdout).toMatch(/^\w+ closed\n\w+ closed\n$/)
  })
})
