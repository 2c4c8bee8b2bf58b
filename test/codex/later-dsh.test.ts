import { spawnSync } from 'node:child_process'
import {
  cpSync,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { expect, test } from 'vitest'
import { subjectOf } from '../../src/agents/confinement/check/verdicts.ts'
import { lendKeys } from '../../src/agents/host/own-home.ts'
import { findPrivateCopy, privateDshHome } from '../../src/daemon/agent-dsh.ts'
import { findDsh, privateDshFolder } from '../../src/programs/find-dsh.ts'
import { ACP_BIN, ACP_VERSION } from '../kit/acp/install.ts'
import { EMPTY_PATCH, installDesktop } from '../kit/dsh/installs.ts'
import { newUser, posixTest } from '../setup/user.ts'
import { guardedFolder } from '../support/agents.ts'
import { tempFolder } from '../support/daemon.ts'
import { bash, mockDeepSeek } from '../support/deepseek.ts'
import { DSH_MODULES } from '../support/dsh.ts'
import { codexUser, withRegistry } from './user.ts'

const LATER_KEYS = 'version: 1\nrefs:\n  DEEPSEEK_API_KEY: sk-saved\nrecords:\n  a/b:\n    kind: api-key\n'

function write(file, text) {
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, text, { mode: 0o700 })
}

/** A DSH of any version, which by default only fails. Returns its script. */
function standIn(version, modules = tempFolder(), script = '#!/usr/bin/env node\nprocess.exit(9)') {
  const root = join(modules, '@deepseek-ai/dsh')
  write(join(root, 'package.json'), JSON.stringify({ name: '@deepseek-ai/dsh', version, bin: 'bin.js' }))
  write(join(root, 'bin.js'), script)
  return join(root, 'bin.js')
}

posixTest(
  'beside a later DSH that fails the barrier check, agents run in a private copy with the saved key, and its home is untouched',
  async () => {
    const user = await codexUser({ dsh: false })
    await withRegistry(user)
    symlinkSync(standIn('0.2.2'), join(user.bin, 'dsh'))
    const [theirs, ours] = [user.env.DSH_HOME, privateDshHome(user.home)]
    let steps = 0
    const model = await mockDeepSeek(() => (steps++ === 0 ? bash('echo "key:$DEEPSEEK_API_KEY" > made') : 'Done'))
    Object.assign(user.env, model.env, { DEEPSEEK_API_KEY: '' })
    write(join(theirs, '.credentials.yaml'), LATER_KEYS)
    write(join(theirs, 'cordis.patch.yml'), '- insert: [{ id: new, name: only-in-a-later-dsh }]')
    write(
      join(ours, 'cordis.patch.yml'),
      JSON.stringify([{ id: 'web-search-deepseek', disabled: true }, ...model.rows]),
    )
    const before = readdirSync(theirs)
    const cwd = guardedFolder()
    const start = () => user.cli(['agents', 'start', '--cwd', cwd, '--task', 'Go'])
    const advice = /DSH 0\.2\.2 cannot host agents\. The barrier check did not run.*code 9.*dsh-fusion setup codex/s

    await user.cli(['start'])
    expect((await start()).stderr).toMatch(advice)
    const setup = await user.cli(['setup', 'codex', '--yes', '--no-service'])
    expect(setup.output).toMatch(/DSH 0\.1\.0-rc\.8 boots.*DSH has what it needs/s)
    expect((await user.cli(['agents', 'wait', (await start()).stdout.trim()])).output).toContain('Done')
    expect(readFileSync(join(cwd, 'made'), 'utf8')).toBe('key:\n')
    expect(findDsh(user.home, user.env).version).toBe('0.2.2')

    expect((await user.doctor())['agents.barriers']).toMatchObject({
      status: 'warn',
      message: expect.stringMatching(/DSH 0\.2\.2 cannot host agents.*code 9.*Agents run in the private copy/s),
    })

    await user.cli(['stop'])
    expect(readdirSync(theirs)).toEqual(before)
    expect(readFileSync(join(theirs, '.credentials.yaml'), 'utf8')).toBe(LATER_KEYS)
    expect(existsSync(join(ours, '.credentials.yaml'))).toBe(false)
    rmSync(privateDshFolder(user.home), { recursive: true })
    const { agents } = await user.doctor()
    expect(`${agents.message} ${agents.fix}`).toMatch(advice)
  },
  240_000,
)

posixTest(
  'a later DSH that passes hosts agents, and after an upgrade that fails, new ones go to the private copy',
  async ({ skip }) => {
    skip(spawnSync('bwrap', ['--ro-bind', '/', '/', 'true']).status !== 0, 'Install bubblewrap to run this test.')
    const user = await codexUser({ dsh: false })
    const [modules, boots] = [tempFolder(), join(tempFolder(), 'boots')]
    const install = (version, more = '') =>
      standIn(
        version,
        modules,
        `#!/usr/bin/env node
        require('node:fs').appendFileSync(${JSON.stringify(boots)}, '${version}\\n')
        ${more}
        import(${JSON.stringify(pathToFileURL(ACP_BIN))})`,
      )
    const booted = () => readFileSync(boots, 'utf8').trim().split('\n')
    symlinkSync(install('0.2.2'), join(user.bin, 'dsh'))
    const run = async (...args) => {
      const started = await user.cli(['agents', ...args, '--task', 'Go'])
      return started.output + (await user.cli(['agents', 'wait', args.at(-1)])).output
    }
    const start = (name) => run('start', '--cwd', guardedFolder(), '--name', name)

    const setup = await user.cli(['setup', 'codex', '--yes', '--no-service'])
    expect(setup.output).toMatch(/Your DSH 0\.2\.2 passed the barrier check.*DSH 0\.2\.2 boots/s)
    expect(existsSync(privateDshFolder(user.home))).toBe(false)
    expect(await start('theirs')).toContain('is done')
    expect(await user.doctor()).toMatchObject({ agents: { status: 'ok' }, 'agents.barriers': { status: 'ok' } })
    // One check, and one host.
    expect(booted()).toEqual(['0.2.2', '0.2.2'])

    mkdirSync(privateDshFolder(user.home), { recursive: true })
    symlinkSync(DSH_MODULES, join(privateDshFolder(user.home), 'node_modules'))
    cpSync(join(user.env.DSH_HOME, 'cordis.patch.yml'), join(privateDshHome(user.home), 'cordis.patch.yml'))
    const cut = JSON.stringify(['holders', 'layers, { network,', 'layers, { network: true,'])
    const hook = fileURLToPath(new URL('../kit/acp/cut-guard.ts', import.meta.url))
    install('0.2.3', `process.env.CUT_GUARD = ${JSON.stringify(cut)}; require(${JSON.stringify(hook)})`)
    const why = 'DSH 0.2.3 cannot host agents. In the barrier check an agent could reach a port on loopback.'
    expect(await start('private')).toContain('is done')
    expect(await run('followup', 'theirs')).toContain(`This agent began in your own DSH. ${why}`)
    expect(booted().slice(2)).toEqual(['0.2.3'])
    const doctor = await user.doctor()
    expect(doctor.agents.message).toContain('DSH 0.1.0-rc.8 boots')
    expect(doctor['agents.barriers']).toMatchObject({ status: 'warn', message: expect.stringContaining(why) })
    expect(await user.doctor(['--agents'])).toMatchObject({
      code: 1,
      network: { status: 'warn', message: 'An agent can reach a port on loopback.' },
      'hidden-read': { status: 'ok' },
    })

    install('0.2.4')
    expect(await run('followup', 'theirs')).toContain('is done')
    expect(booted().slice(-2)).toEqual(['0.2.4', '0.2.4'])
    expect(await run('followup', 'private')).toContain('is done')
  },
  360_000,
)

posixTest("the Desktop app's command is checked like any DSH, and without one it cannot host agents", async () => {
  const user = newUser({ dsh: false })
  installDesktop(user)
  expect((await user.doctor(['--agents']))['agents.barriers']).toMatchObject({
    status: 'fail',
    message: 'Your DSH cannot host agents: it has no `dsh` command that runs.',
  })
  user.program(
    'dsh',
    `# app.asar/dsh/node_modules/@deepseek-ai/dsh-desktop-host/lib/cli.js\nexec node '${ACP_BIN}' "$@"`,
  )
  // The tests' DSH home has DeepSeek's provider switched off, and DSH 0.2 opens each session on that one.
  expect((await user.doctor(['--agents']))['agents.barriers'].message).toMatch(/cannot open a.*"deepseek-official"/)
  write(join(user.env.DSH_HOME, 'cordis.patch.yml'), JSON.stringify((await mockDeepSeek(() => 'Unused.')).rows))
  expect(await user.doctor(['--agents'])).toMatchObject({
    code: 0,
    'agents.barriers': { message: `Your DSH ${ACP_VERSION} passed the barrier check` },
  })
})

test("a verdict is for one install with one config, and DSH's making of the profile changes neither", () => {
  const [dshHome, modules] = [tempFolder(), tempFolder()]
  const profile = join(dshHome, 'profiles/acp')
  const dsh = { kind: 'acp', version: '0.2.2', bin: standIn('0.2.2', modules) }
  const subjects = [subjectOf(dsh, dshHome)]
  const after = (file, text) => {
    write(file, text)
    subjects.push(subjectOf(dsh, dshHome))
  }
  const manifest = (...more) => {
    const bundles = ['base', 'acp-app', ...more].map((name) => `@deepseek-ai/dsh-${name}`)
    return JSON.stringify({ dependencies: {}, dsh: { profile: { bundles } } })
  }
  // As pnpm does when another project installs the same DSH.
  linkSync(dsh.bin, join(modules, 'linked.js'))
  after(join(profile, 'package.json'), manifest())
  after(join(profile, 'cordis.patch.yml'), EMPTY_PATCH)
  expect(new Set(subjects).size).toBe(1)
  after(join(profile, 'cordis.patch.yml'), '- { id: approval, disabled: true }')
  after(join(dshHome, 'cordis.patch.yml'), '- { id: sandbox, disabled: true }')
  after(join(profile, 'package.json'), manifest('auto-review'))
  after(join(profile, 'package.json'), '{"dependencies": {"a-plugin": "1"}}')
  subjects.push(subjectOf({ ...dsh, version: '0.2.3' }, dshHome), subjectOf({ ...dsh, bin: standIn('0.2.2') }, dshHome))
  after(dsh.bin, '// Installed anew.')
  expect(new Set(subjects).size).toBe(8)
})

test('the private copy keeps out of a home that a DSH from npx uses', () => {
  const home = tempFolder()
  standIn('0.1.0-rc.8', join(privateDshFolder(home), 'node_modules'))
  const [fresh, linked, keyed] = [tempFolder(), tempFolder(), tempFolder()]
  standIn('0.1.5', join(linked, 'profiles', 'node_modules'))
  write(join(keyed, '.credentials.yaml'), LATER_KEYS)
  const homes = [fresh, linked, keyed].map((DSH_HOME) => findPrivateCopy(home, { PATH: fresh, DSH_HOME }).ownHome)
  expect(findDsh(home, { PATH: fresh, DSH_HOME: linked }).version).toBe('0.1.5')
  expect(homes).toEqual([undefined, privateDshHome(home), privateDshHome(home)])
})

test('a saved key wins over .env, and none is lent past a gateway', () => {
  const [theirs, ours] = [tempFolder(), tempFolder()]
  const lent = () => JSON.parse(readFileSync(lendKeys(theirs, ours), 'utf8'))
  write(join(theirs, '.env'), '\uFEFFDEEPSEEK_API_KEY=sk-env\r\n')
  expect(lent()).toEqual({ DEEPSEEK_API_KEY: 'sk-env' })
  write(join(theirs, '.credentials.yaml'), LATER_KEYS)
  write(join(theirs, 'settings.yaml'), 'llm-deepseek: { baseURL: "http://127.0.0.1:1" }')
  expect(lent).toThrow(/sets a baseURL/)
  cpSync(join(theirs, 'settings.yaml'), join(ours, 'settings.yaml'))
  expect(lent()).toEqual({ DEEPSEEK_API_KEY: 'sk-saved' })
  write(join(theirs, '.credentials.yaml'), 'DEEPSEEK_API_KEY: "sk-secret')
  expect(lent).toThrow(/^(?!.*sk-secret).*not valid YAML/s)
})
