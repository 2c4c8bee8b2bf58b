import { execFile } from 'node:child_process'
import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { PACKAGE_ROOT } from '../../src/base/package-info.ts'
import { findDaemon } from '../../src/contract/control-client.ts'
import { newUser, posixTest } from '../setup/user.ts'
import { startBrain } from '../support/brain.ts'
import { BINDING_KEY, makeHome, tempFolder } from '../support/daemon.ts'
import { headless } from '../support/dsh.ts'

const WINDOWS = process.platform === 'win32'
const run = async (...call) => (await promisify(execFile)(...call)).stdout
const npm = (args, cwd) => run(process.execPath, [process.env.npm_execpath, ...args], { cwd })
const pack = async (...args) => JSON.parse(await npm(['pack', '--json', '--ignore-scripts', ...args], PACKAGE_ROOT))[0]

test('the tarball holds what runs, and no tests or sources', async () => {
  const { files, unpackedSize } = await pack('--dry-run')
  const paths = files.map((file) => file.path)
  for (const needed of [
    'bin/dsh-fusion.mjs',
    'dist/cli/main.js',
    'dist/dsh/index.js',
    'dist/dashboard/page/index.html',
    'dist/browser-autowake/manifest.json',
    'cordis.patch.yml',
    'brain-prompts/start.md',
    'brain-prompts/wake.md',
    expect.stringMatching(/^skills\/.+\/SKILL\.md$/),
    'dist/private-dsh/package.json',
    'dist/private-dsh/pnpm-lock.yaml',
    'config.example.json',
    'model-bindings.example.json',
    'README.md',
    'LICENSE',
    'dist/LICENSES.txt',
  ]) {
    expect.soft(paths).toContainEqual(needed)
  }
  const unwanted = /^(src|scripts|test)\/|node_modules|(^|\/)\.|\.(ts|tgz)$/
  const own = paths.filter((path) => !path.startsWith('node_modules/@types/which/'))
  expect(own.filter((path) => unwanted.test(path))).toEqual([])
  expect(unpackedSize).toBeLessThan(5 * 1024 * 1024)
})

async function tarball(folder) {
  return [join(folder, (await pack('--pack-destination', folder)).filename)]
}

/** A repository of the working tree, so that what is not yet committed is checked too. */
async function gitUrl(folder) {
  const skipped = ['.git', '.cache', 'node_modules', 'dist']
  cpSync(PACKAGE_ROOT, folder, { recursive: true, filter: (path) => !skipped.includes(basename(path)) })
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid', '-c', 'commit.gpgsign=false']
  for (const args of [['init'], ['add', '.'], [...author, 'commit', '-m', 'all']])
    await run('git', args, { cwd: folder })
  return ['--install-links', `git+${pathToFileURL(folder)}`]
}

test.each([
  ['the tarball', tarball],
  ['a git URL', gitUrl],
])('installed from %s, it runs a DSH task', async (_name, makeSource) => {
  const [source, prefix, project] = [tempFolder(), tempFolder(), tempFolder()]
  await npm(['install', '--global', '--prefix', prefix, '--prefer-offline', ...(await makeSource(source))], prefix)
  rmSync(source, { recursive: true })

  const home = makeHome()
  const bin = join(prefix, WINDOWS ? 'dsh-fusion.cmd' : 'bin/dsh-fusion')
  const fusion = (verb) =>
    run(bin, [verb], { cwd: project, shell: WINDOWS, env: { ...process.env, DSH_FUSION_HOME: home } })
  onTestFinished(async () => void (await fusion('stop')))
  await fusion('start')
  expect(await fusion('prompt')).toContain(BINDING_KEY)

  writeFileSync(join(project, 'in.txt'), 'marmalade')
  const brain = startBrain({ url: `http://127.0.0.1:${findDaemon(home).port}` }, ({ entries }) => {
    const results = entries.filter((entry) => entry.role === 'result')
    const act = (name, args) => ({ kind: 'action_proposal', actions: [{ name, arguments: args }] })
    if (results.length === 0) return act('read', { file_path: 'in.txt' })
    if (results.length === 1) return act('write', { file_path: 'out.txt', content: /marm\w+/.exec(results[0].text)[0] })
    return { kind: 'final', text: 'Copied.' }
  })
  const plugin = join(prefix, WINDOWS ? '' : 'lib', 'node_modules/dsh-fusion/dist/dsh/index.js')
  const rows = [
    { insert: [{ id: 'dsh-fusion', name: pathToFileURL(plugin).href }] },
    { id: 'agent-default-model', config: { provider: 'fusion', model: 'chatgpt' } },
  ]
  const { done } = headless(home, 'Copy in.txt to out.txt.', { cwd: project, rows })
  expect(await done).toMatchObject({ code: 0, stdout: expect.stringContaining('Copied.') })
  expect(readFileSync(join(project, 'out.txt'), 'utf8')).toBe('marmalade')
  await brain.stop()
})

posixTest.each([
  ['the tarball', async (folder) => `file:${(await tarball(folder))[0]}`],
  ['a git URL', async (folder) => (await gitUrl(folder)).at(-1)],
])('`npx <%s> setup` is all that a newcomer needs, and outlives the cache', async (_name, makeSource) => {
  const [user, source] = [newUser(), tempFolder()]
  // Only npx's own folder is the user's. The registry and what npm has downloaded are this machine's.
  const setting = async (name) => (await npm(['config', 'get', name], PACKAGE_ROOT)).trim()
  const [cache, downloads] = [join(user.folder, '.npm'), join(await setting('cache'), '_cacache')]
  for (const folder of [cache, downloads]) mkdirSync(folder, { recursive: true })
  symlinkSync(downloads, join(cache, '_cacache'))
  const env = {
    ...process.env,
    ...user.env,
    DSH_FUSION_HOME: user.home,
    npm_config_cache: cache,
    npm_config_userconfig: await setting('userconfig'),
  }
  const npx = join(dirname(process.env.npm_execpath), 'npx-cli.js')
  const args = [npx, '--yes', '--prefer-offline', await makeSource(source), 'setup', '--yes']
  expect(await run(process.execPath, args, { cwd: user.folder, env })).toContain('is the default model')
  for (const folder of [cache, source]) rmSync(folder, { recursive: true })

  const bin = join(user.home, 'app/node_modules/dsh-fusion/bin/dsh-fusion.mjs')
  for (const verb of ['restart', 'doctor']) expect(await user.node([bin, verb])).toMatchObject({ code: 0 })
  startBrain(user.daemon(), () => ({ kind: 'final', text: 'Hi from ChatGPT.' }))
  expect((await user.dsh(['--profile', 'headless', 'say hi'])).output).toContain('Hi from ChatGPT.')
  expect(await user.node([bin, 'uninstall'])).toMatchObject({ code: 0 })
})
