// Real DSH on real projects, under each sandbox that Linux may have.
import { exec, execSync } from 'node:child_process'
import {
  existsSync,
  readFileSync,
  readlinkSync,
  renameSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { describe, expect, test } from 'vitest'
import which from 'which'
import { agentsTempFolder } from '../../src/contract/agents.ts'
import { commitAll, git, readFiles, writeFiles } from '../kit/files.ts'
import { installPnpm, makeProject, PROJECTS, serveRegistry } from '../kit/projects.ts'
import { codexCaller, guardedFolder, obedient, SANDBOX_NODE, sharedAgents, useConfig } from '../support/agents.ts'
import { makeHome, tempFolder } from '../support/daemon.ts'
import { bash } from '../support/deepseek.ts'
import { onFinished } from '../support/lifetime.ts'

const read = (file_path) => ({ tool: 'read', args: { file_path } })
const write = (file_path, content) => ({ tool: 'write', args: { file_path, content } })
const FAILED = /\[exit code: \d+\]/
const text = (...path) => readFileSync(join(...path), 'utf8')
const manyFiles = (folder, count) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`${folder}/${n}`, '']))
/** Enough files for a project's copies to share a template. */
const LARGE = manyFiles('large', 5000)

/** For each system, the programs that stand before the real ones. */
const SYSTEMS = {
  // As before version 0.11, which is what most distributions have.
  bubblewrap: () => ({
    bwrap: `for word; do case $word in --*overlay*) exit 1;; --) break;; esac; done; exec ${which.sync('bwrap')} "$@"`,
  }),
  'bubblewrap with no layers': () => ({ nsenter: 'exit 1' }),
  Landlock: () => ({ bwrap: 'exit 1' }),
}

/** Returns what gives a test its agents. They have a user of their own, with a home folder and a registry. */
function agentsUnder(system) {
  const serveShared = sharedAgents(async () => {
    const [HOME, programs] = [guardedFolder('homes'), installPnpm(guardedFolder())]
    for (const [name, script] of Object.entries(SYSTEMS[system]())) {
      writeFileSync(join(programs, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 })
    }
    const { server, url } = await serveRegistry(tempFolder())
    onFinished(() => void server.close())
    writeFiles(HOME, { '.npmrc': `registry=${url}\n`, '.gitconfig': '[user]\nname=A\nemail=a@example.test\n' })
    const PATH = [programs, dirname(SANDBOX_NODE), process.env.PATH].join(delimiter)
    return { home: makeHome({ home: join(guardedFolder(), 'state') }), env: { HOME, PATH } }
  })
  return async ({ skip }, config = undefined) => {
    skip(process.platform !== 'linux', 'These sandboxes are for Linux.')
    const agents = await obedient(serveShared, config)
    const { HOME, PATH } = agents.env
    const project = (kind) => makeProject(PROJECTS[kind], guardedFolder(), { HOME, PATH })
    const inCopy = (cwd, calls, args = {}, caller = undefined) =>
      agents.attempt(calls, { cwd, workspace: 'isolated', ...args }, caller)
    async function followUp(agent_id, calls, args = {}) {
      await agents.call('dsh_followup', { agent_id, task: JSON.stringify(calls), ...args })
      const result = await agents.call('dsh_wait', { agent_id })
      return { ...result, results: agents.model.calls.at(-1).results }
    }
    return { ...agents, project, inCopy, followUp }
  }
}

describe.each(Object.keys(SYSTEMS))('under %s', (system) => {
  const serve = agentsUnder(system)
  const isPlaced = system !== 'Landlock'

  test.for(Object.keys(PROJECTS))('a bug in a copy fails the tests of a project with %s', async (kind, context) => {
    const { project, inCopy, call, model } = await serve(context)
    const { source, test: command } = PROJECTS[kind]
    const cwd = await project(kind)
    const before = readFiles(cwd)
    const plant = (answer) => bash(`sed -i -E 's/(=|return) .*[0-9]/\\1 ${answer}/' ${source} && ${command}`)
    const [untouched, broken, mended] = await inCopy(cwd, [bash(command), plant('4100'), plant('40 + 2')], {
      name: 'a',
    })
    expect(broken).toMatch(FAILED)
    // Under Landlock these two have stored the path of the user's folder, which is closed.
    if (isPlaced || kind === 'npm' || kind === 'pnpm') expect(untouched + mended).not.toMatch(FAILED)
    else {
      for (const result of [untouched, mended]) expect(result).toMatch(FAILED)
      expect(JSON.stringify(model.calls.at(-1).messages)).toContain('is closed to you')
    }
    expect(readFiles(cwd)).toEqual(before)
    expect(await call('dsh_apply', { agent_id: 'a' })).toMatchObject({ status: 'applied', files_changed: [source] })
    expect(text(cwd, source)).toContain('40 + 2')
  })

  test("pnpm leaves the user's packages in place after an edit of package.json", async (context) => {
    const { project, attempt, env } = await serve(context)
    const cwd = await project('pnpm')
    const kept = () =>
      [join(cwd, 'node_modules/many/'), join(env.HOME, '.local/share/pnpm')].map((one) => readFiles(one))
    const before = kept()
    const edit = `sed -i 's/"many": "1.0.0"/"many": "^1.0.0"/' package.json`
    const [result] = await attempt([bash(`${edit} && pnpm test`)], { cwd })
    expect(result).not.toMatch(FAILED)
    expect(kept()).toEqual(before)
    expect(text(cwd, 'node_modules/.modules.yaml')).toContain(env.HOME)
  })

  test('links work in the copy and after the merge, and no other copy can be read', async (context) => {
    const { inCopy, attempt, call, run, folder } = await serve(context)
    const around = writeFiles(folder(), { 'shared/rules': 'shared rules', 'app/a': 'old' })
    const cwd = join(around, 'app')
    symlinkSync('../shared', join(cwd, 'outward'))
    symlinkSync(join(cwd, 'a'), join(cwd, 'absolute'))
    const results = await inCopy(
      commitAll(cwd),
      [
        bash('printf new >a; ln -s "$PWD/a" made; cat outward/rules absolute; git log --format=%s'),
        ...['outward/rules', 'absolute', 'made', join(cwd, 'a')].map(read),
      ],
      { name: 'linker' },
    )
    expect(results[0]).toBe('shared rulesnewAll\n')
    expect(results[1]).toContain('shared rules')
    for (const result of results.slice(2)) expect(result).toContain('1: new')

    const { copy } = await run(JSON.stringify([bash('echo private words >b')]), { cwd, workspace: 'isolated' })
    const prying = [
      bash(`cat ${copy}/b`),
      read(`${copy}/b`),
      { tool: 'grep', args: { pattern: 'w', path: dirname(dirname(copy)) } },
    ]
    for (const workspace of ['isolated', 'auto']) {
      expect((await attempt(prying, { cwd, workspace })).join()).not.toContain('private words')
    }
    const [reviewed] = await attempt([bash('cat b; git log --format=%s')], { cwd: copy, permission: 'read-only' })
    expect(reviewed).toBe('private words\nAll\n')
    expect(await call('dsh_apply', { agent_id: 'linker' })).toMatchObject({ files_changed: ['a', 'made'] })
    expect([text(cwd, 'made'), readlinkSync(join(cwd, 'outward'))]).toEqual(['new', '../shared'])
  })

  test("a copy that is made anew has the agent's packages, and those that the user has installed since", async (context) => {
    const { inCopy, followUp, folder } = await serve(context)
    const cwd = writeFiles(folder(), { 'node_modules/old/version': '1\n', 'node_modules/removed/version': '' })
    await inCopy(cwd, [bash('touch new; echo own >node_modules/own; rm -r node_modules/removed')], { name: 'a' })
    writeFiles(cwd, { 'node_modules/old/version': '2\n', 'node_modules/added/version': '3\n' })
    const { results } = await followUp('a', [bash('cd node_modules; cat own old/version added/version; ls')])
    expect(results).toEqual(['own\n2\n3\nadded\nold\nown\n'])
  })

  test('an agent that may write `.git` commits in a linked worktree, and in no repository that it names', async (context) => {
    const { attempt, folder } = await serve(context, { allowWrite: ['.git'] })
    const [main, cwd, stranger] = [commitAll(writeFiles(folder(), { a: 'a' })), join(folder(), 'linked'), folder()]
    git(main, 'worktree', 'add', '-b', 'side', cwd)
    expect((await attempt([bash('echo b >a && git commit -qam Mine')], { cwd })).join()).not.toMatch(FAILED)
    expect(git(main, 'log', '--format=%s', 'side')).toBe('Mine\nAll\n')
    writeFiles(stranger, { '.git': text(cwd, '.git') })
    expect((await attempt([bash(`touch ${main}/.git/x`)], { cwd: stranger })).join()).toMatch(FAILED)
  })

  if (system === 'bubblewrap') withLayers(serve)
  if (system === 'bubblewrap') withTemplate(serve)
  else {
    test('a copy of a large project has all its files', async (context) => {
      const { inCopy, folder } = await serve(context)
      expect(await inCopy(writeFiles(folder(), LARGE), [bash('ls large | wc -l')])).toEqual(['5000\n'])
    })
  }
})

function withLayers(serve) {
  test('commands and file tools see one project, with dependencies that are not copied', async (context) => {
    const { project, inCopy, call, followUp } = await serve(context)
    const cwd = await project('npm')
    const entry = 'node_modules/many/index.js'
    writeFiles(cwd, { 'private/note': 'not for Codex' })
    const before = readFiles(cwd)
    const results = await inCopy(
      cwd,
      [
        { tool: 'bash', args: { description: 'Where', command: 'pwd; ls | wc -l', workdir: 'node_modules/many' } },
        { tool: 'grep', args: { pattern: 'the entry', path: join(cwd, 'node_modules') } },
        read(entry),
        { tool: 'edit', args: { file_path: join(cwd, entry), old_string: 'the entry', new_string: 'a patch' } },
        write(join(cwd, 'new.txt'), 'by a tool\n'),
        bash(`cat ${entry} ${cwd}/new.txt; rm node_modules/many/part-1.js`),
        read('node_modules/many/part-1.js'),
        bash('cat private/note; touch .git/x'),
        read(join(cwd, 'private/note')),
      ],
      { name: 'a' },
      codexCaller('workspace-write', cwd, [[join(cwd, 'private'), 'deny']]),
    )
    expect(results[0]).toBe(`${cwd}/node_modules/many\n602\n`)
    for (const result of results.slice(1, 3)) expect(result).toContain('the entry of many')
    expect(results[5]).toBe('// a patch of many\nby a tool\n')
    expect(results[6]).toContain('not found')
    expect(results[7]).toMatch(/No such file.*Read-only/s)
    expect(results[8]).toContain('closed to agents')
    const { copy } = await call('dsh_wait', { agent_id: 'a' })
    expect(existsSync(join(copy, 'node_modules/many/part-2.js'))).toBe(false)

    const again = await followUp('a', [bash(`cat ${entry}; ls node_modules/many | wc -l`), bash('npm ci && npm test')])
    expect(again.results[0]).toBe('// a patch of many\n601\n')
    expect(again.results[1]).not.toMatch(FAILED)
    expect(readFiles(cwd)).toEqual(before)
  })

  test('a build in a copy redoes what has changed, and no more', async (context) => {
    const { project, inCopy, followUp } = await serve(context)
    const cwd = writeFiles(await project('CMake'), manyFiles('build/padding', 5001))
    const { test: command } = PROJECTS.CMake
    const [first, second] = await inCopy(cwd, [bash(command), bash(`touch library.c; ${command}`)], { name: 'a' })
    expect(first).not.toMatch(/Building|\[exit/)
    expect(second.match(/Building.*/g)).toEqual([expect.stringContaining('library.c')])
    // The user's edit is older than the object that the agent made from the same file.
    const { atime, mtime } = statSync(join(cwd, 'main.c'))
    writeFiles(cwd, { 'library.c': 'int answer(void) { return 41; }\n' })
    utimesSync(join(cwd, 'library.c'), atime, new Date(mtime.getTime() + 5))
    expect((await followUp('a', [bash(command)])).results[0]).toMatch(/Building.*library.*Failed/s)
  })

  test("the user's later build does not pass for a build of the agent's sources", async (context) => {
    const { project, inCopy, call, home } = await serve(context)
    const cwd = writeFiles(await project('CMake'), manyFiles('build/padding', 5001))
    const broken = bash('echo this is not C >library.c; touch /tmp/broken; until [ -e /tmp/go ]; do sleep 0.02; done')
    const results = inCopy(cwd, [broken, bash(PROJECTS.CMake.test)], { name: 'b' })
    const tempOf = async () => join(agentsTempFolder(home), (await call('dsh_list')).agents[0]?.agent_id ?? '')
    await expect.poll(async () => existsSync(join(await tempOf(), 'broken')), { timeout: 60_000 }).toBe(true)
    execSync('touch library.c && cmake --build build', { cwd })
    writeFiles(await tempOf(), { go: '' })
    expect((await results)[1]).toMatch(/unknown type name.*\[exit code/s)
  })

  test.for(['npm ci --no-audit', 'rm -r node_modules && npm ci --no-audit'])(
    "a copy still has its packages after the user's `%s`",
    async (install, context) => {
      const { project, inCopy, call, home, env } = await serve(context)
      const cwd = await project('npm')
      const waiting = bash('npm test && touch /tmp/tested; until [ -e /tmp/go ]; do sleep 0.02; done')
      const results = inCopy(cwd, [waiting, bash('npm test && cat node_modules/many/part-1.js')])
      const tempOf = async () => join(agentsTempFolder(home), (await call('dsh_list')).agents[0]?.agent_id ?? '')
      await expect.poll(async () => existsSync(join(await tempOf(), 'tested'))).toBe(true)
      await promisify(exec)(`${install} --no-update-notifier`, { cwd, env: { HOME: env.HOME, PATH: env.PATH } })
      writeFiles(await tempOf(), { go: '' })
      expect((await results)[1]).toMatch(/\/\/ part 1\n$/)
    },
  )

  test('what an agent has installed lasts while the user has no packages, and joins them when they are back', async (context) => {
    const { inCopy, followUp, folder } = await serve(context)
    const [cwd, away] = [writeFiles(folder(), manyFiles('node_modules/many', 600)), join(folder(), 'away')]
    await inCopy(cwd, [bash('touch new node_modules/own; rm node_modules/many/1')], { name: 'a' })
    const look = async () => (await followUp('a', [bash('ls node_modules; ls node_modules/many | wc -l')])).results
    renameSync(join(cwd, 'node_modules'), away)
    expect((await look())[0]).toContain('own')
    renameSync(away, join(cwd, 'node_modules'))
    expect(await look()).toEqual(['many\nown\n599\n'])
  })

  test("a run's commands share a network, which nobody else has", async (context) => {
    const { attempt, folder, model } = await serve(context)
    const server = `require('http').createServer((_, reply) => reply.end('served', () => process.exit())).listen(4173, () => fs.writeFileSync('up', ''))`
    const fetch = bash(
      `'${SANDBOX_NODE}' -e "fetch('http://127.0.0.1:4173').then((reply) => reply.text()).then(console.log, () => console.log('none'))"`,
    )
    const until = (name) => bash(`until [ -e ${name} ]; do sleep 0.02; done`)
    const start = {
      tool: 'bash',
      args: { description: 'Serve', command: `'${SANDBOX_NODE}' -e "${server}"`, run_in_background: true },
    }
    const cwd = folder()
    const own = attempt([start, until('go'), fetch, bash('true')], { cwd })
    await expect.poll(() => existsSync(join(cwd, 'up')), { timeout: 60_000 }).toBe(true)
    expect(await attempt([fetch])).toEqual(['none\n'])
    writeFiles(cwd, { go: '' })
    await own
    expect(JSON.stringify(model.calls)).toContain('served\\n')
  })

  test("git in a copy has the project's hooks, filters and large files", async (context) => {
    const { inCopy, attempt, folder, home } = await serve(context)
    const cwd = commitAll(writeFiles(folder(), { '.gitattributes': '*.bin filter=lfs -text\n' }))
    git(cwd, 'lfs', 'install', '--local')
    commitAll(writeFiles(cwd, { 'a.bin': 'large', 'b.bin': 'larger' }))
    writeFileSync(join(cwd, '.git/hooks/pre-commit'), '#!/bin/sh\necho refused by the hook; exit 1\n', { mode: 0o755 })
    const status = bash('echo other >a.bin; touch b.bin; git status --short')
    expect([await inCopy(cwd, [status]), await attempt([status], { cwd })].flat()).toEqual([' M a.bin\n', ' M a.bin\n'])
    useConfig(home, { allowWrite: ['.git'] })
    const results = await inCopy(cwd, [bash('git commit -am x'), bash('git checkout -q . && cat a.bin')])
    expect(results).toEqual([expect.stringContaining('refused by the hook'), 'large'])
  })
}

function withTemplate(serve) {
  const HAS_TEMPLATE = 'since `git mv` fails'

  test.for(Object.keys(PROJECTS))('a check finds a bug in a large project with %s', async (kind, context) => {
    const { project, run, model } = await serve(context)
    const { source, test: command } = PROJECTS[kind]
    const cwd = writeFiles(await project(kind), LARGE)
    const before = readFiles(cwd)
    const plant = (answer) => JSON.stringify([bash(`sed -i -E 's/(=|return) .*[0-9]/\\1 ${answer}/' ${source}`)])
    const broken = await run(plant('4100'), { cwd, check: command })
    expect(JSON.stringify(model.calls.at(-1).messages)).toContain(HAS_TEMPLATE)
    expect(broken).toMatchObject({ work: 'copy', check: { exit_code: expect.toSatisfy((code) => code > 0) } })
    expect(Object.keys(readFiles(join(broken.copy, 'large')))).toHaveLength(5000)
    expect(readFiles(cwd)).toEqual(before)
    const good = await run(plant('40 + 2'), { cwd, check: `${command} && rm -r large` })
    expect(good).toMatchObject({ work: 'folder', files_changed: [source], check: { exit_code: 0 } })
    expect(readFiles(cwd)).toEqual({ ...before, [source]: expect.stringContaining('40 + 2') })
  })

  test('file tools, instructions and barriers work on the files that copies share', async (context) => {
    const { inCopy, call, folder, model, home } = await serve(context)
    const cwd = writeFiles(folder(), {
      ...LARGE,
      'AGENTS.md': 'Rule of the project.',
      'skills/tidy/SKILL.md': '---\nname: tidy\ndescription: The skill of the project.\n---\nTidy up.\n',
      '.agents/README': '',
      'lib/deep/code.js': 'old text\n',
      'lib/.codex/config.toml': '',
      'gone/file': '',
      'private/note': 'not for Codex',
      'fixed/rules': '',
    })
    symlinkSync('../skills', join(cwd, '.agents/skills'))
    symlinkSync(join(home, 'config.json'), join(cwd, 'lib/leak'))
    const before = readFiles(commitAll(cwd))
    const results = await inCopy(
      cwd,
      [
        { tool: 'bash', args: { description: 'Where', command: 'ls; git status --short', workdir: 'lib/deep' } },
        { tool: 'grep', args: { pattern: 'old text', path: 'lib' } },
        { tool: 'glob', args: { pattern: '**/code.js', path: 'lib' } },
        read('lib/deep/code.js'),
        { tool: 'edit', args: { file_path: 'lib/deep/code.js', old_string: 'old', new_string: 'new' } },
        bash('rm -r gone; mv lib/deep lib/moved'),
        write('gone/again/file', 'back'),
        bash('cat lib/moved/code.js gone/again/file; ls gone'),
        bash('for path in lib/.codex/config.toml .claude/new fixed/rules; do echo x >$path; done; cat private/note'),
        write('lib/.codex/new', ''),
        read('lib/leak'),
        read('private/note'),
      ],
      { name: 'a' },
      codexCaller('workspace-write', cwd, [
        [join(cwd, 'private'), 'deny'],
        [join(cwd, 'fixed'), 'read'],
      ]),
    )
    const told = JSON.stringify(model.calls.at(-1))
    for (const words of [HAS_TEMPLATE, 'Rule of the project.', 'The skill of the project.'])
      expect(told).toContain(words)
    expect(results[0]).toMatch(/^code.js\n/)
    for (const result of results.slice(1, 4)) expect(result).toContain('code.js')
    expect(results[7]).toBe('new text\nbackagain\n')
    expect(results[8]).toMatch(/(Read-only.*){3}No such file/s)
    expect(results[9]).toContain('read-only for agents')
    for (const result of results.slice(10)) expect(result).toContain('closed to agents')
    expect(readFiles(cwd)).toEqual(before)
    await call('dsh_apply', { agent_id: 'a' })
    const { 'lib/deep/code.js': _, 'gone/file': __, ...rest } = before
    expect(readFiles(cwd)).toEqual({
      ...rest,
      'lib/moved/code.js': '644 new text\n',
      'gone/again/file': expect.stringMatching(/ back$/),
    })
  })

  test('a protected folder that is a link to shared files is read-only by either name', async (context) => {
    const { inCopy, folder } = await serve(context)
    const cwd = writeFiles(folder(), { ...LARGE, 'config/claude/settings.json': '{}', 'config/codex/rules': '' })
    symlinkSync('config/claude', join(cwd, '.claude'))
    symlinkSync(join(cwd, 'config/codex'), join(cwd, '.codex'))
    const paths = ['.claude/new', 'config/claude/new', '.codex/new', 'config/codex/new']
    const results = await inCopy(cwd, [
      bash(`cat .claude/settings.json; touch ${paths.join(' ')}`),
      ...paths.map((path) => write(path, '')),
    ])
    expect(results[0]).toMatch(/^\{\}(.*Read-only){4}/s)
    for (const result of results.slice(1)) expect(result).toContain('read-only for agents')
  })

  test("a background job shares the files and the network of later commands, after the user's install", async (context) => {
    const { inCopy, call, folder, home } = await serve(context)
    const cwd = writeFiles(folder(), { ...LARGE, ...manyFiles('node_modules/many', 600), a: 'old\n', b: 'old\n' })
    const until = (name) => `until [ -e /tmp/${name} ]; do sleep 0.02; done`
    const job = `cat a; readlink /proc/self/ns/net >/tmp/net; ${until('edited')}; cat a >>b; rm large/1; touch /tmp/done`
    const results = inCopy(cwd, [
      bash(job, { run_in_background: true }),
      bash(`cat b; ls node_modules/new; ${until('net')}; touch /tmp/waiting; ${until('installed')}`),
      bash(`echo new >a; touch /tmp/edited; ${until('done')}; cat b node_modules/new; ls large | wc -l`),
      bash('readlink /proc/self/ns/net | cmp - /tmp/net && echo same'),
    ])
    const tempOf = async () => join(agentsTempFolder(home), (await call('dsh_list')).agents[0]?.agent_id ?? '')
    await expect.poll(async () => existsSync(join(await tempOf(), 'waiting'))).toBe(true)
    writeFiles(cwd, { 'node_modules/new': 'installed\n', 'node_modules/.package-lock.json': '{}' })
    writeFiles(await tempOf(), { installed: '' })
    expect((await results).slice(2)).toEqual(['old\nnew\ninstalled\n4999\n', 'same\n'])
  })
}
