import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { lendKeys } from '../../src/agents/hosts/own-home.ts'
import { findAgentDsh, privateDshHome } from '../../src/daemon/agent-dsh.ts'
import { findDsh, privateDshFolder } from '../../src/daemon/find-dsh.ts'
import { posixTest } from '../setup/user.ts'
import { guardedFolder } from '../support/agents.ts'
import { tempFolder } from '../support/daemon.ts'
import { bash, mockDeepSeek } from '../support/deepseek.ts'
import { codexUser, withRegistry } from './user.ts'

const LATER_KEYS = 'version: 1\nrefs:\n  DEEPSEEK_API_KEY: sk-saved\nrecords:\n  a/b:\n    kind: api-key\n'

function write(file, text) {
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, text, { mode: 0o700 })
}

/** A DSH of any version that only fails. Returns its script. */
function standIn(version, modules = tempFolder()) {
  const root = join(modules, '@deepseek-ai/dsh')
  write(join(root, 'package.json'), JSON.stringify({ name: '@deepseek-ai/dsh', version, bin: 'bin.js' }))
  write(join(root, 'bin.js'), 'process.exit(9)')
  return join(root, 'bin.js')
}

posixTest(
  'beside a later DSH, agents run in a private copy with the saved key, and its home is untouched',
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
    const advice = /DSH 0\.2\.2 cannot host agents.*dsh-fusion setup codex/s

    await user.cli(['start'])
    expect((await start()).stderr).toMatch(advice)
    const setup = await user.cli(['setup', 'codex', '--yes', '--no-service'])
    expect(setup.output).toMatch(/DSH 0\.1\.0-rc\.8 boots.*DSH has what it needs/s)
    expect((await user.cli(['agents', 'wait', (await start()).stdout.trim()])).output).toContain('Done')
    expect(readFileSync(join(cwd, 'made'), 'utf8')).toBe('key:\n')
    expect(findDsh(user.home, user.env).version).toBe('0.2.2')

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

test('only a checked version hosts agents, even when DSH_NODE_MODULES names it', () => {
  const named = (version) => () => {
    const modules = tempFolder()
    standIn(version, modules)
    return findAgentDsh(tempFolder(), { DSH_NODE_MODULES: modules }).version
  }
  for (const version of ['0.1.0-rc.8', '0.1.1-rc.2', '0.1.1']) expect(named(version)()).toBe(version)
  for (const version of ['0.1.0-rc.6', '0.1.2-alpha.1', '0.1.10']) expect(named(version)).toThrow(/Unset DSH_NODE/)
})

test('the private copy keeps out of a home that a DSH from npx uses', () => {
  const home = tempFolder()
  standIn('0.1.0-rc.8', join(privateDshFolder(home), 'node_modules'))
  const [fresh, linked, keyed] = [tempFolder(), tempFolder(), tempFolder()]
  standIn('0.1.5', join(linked, 'profiles', 'node_modules'))
  write(join(keyed, '.credentials.yaml'), LATER_KEYS)
  const homes = [fresh, linked, keyed].map((DSH_HOME) => findAgentDsh(home, { PATH: fresh, DSH_HOME }).ownHome)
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
