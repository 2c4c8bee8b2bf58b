// What only DSH 0.2 does, on the stand-in in test/kit/acp, and our ACP client on servers that have none of our plugins.
import { execFileSync } from 'node:child_process'
import { randomInt } from 'node:crypto'
import { once } from 'node:events'
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { stringify } from 'smol-toml'
import { expect, onTestFinished, test } from 'vitest'
import { AcpClient } from '../../src/agents/host/acp-client.ts'
import { AcpRun } from '../../src/agents/host/acp-run.ts'
import { LogReader } from '../../src/agents/host/dsh-log.ts'
import { DshProcess } from '../../src/agents/host/dsh-process.ts'
import { systemClock } from '../../src/base/clock.ts'
import { YamlFile } from '../../src/config/yaml-file.ts'
import { ACP_BIN, ACP_VERSION } from '../kit/acp/install.ts'
import { CODEX_BIN, codexConfig, codexEnv } from '../kit/codex/launch.ts'
import { mockResponses } from '../kit/codex/responses.ts'
import { writeFiles } from '../kit/files.ts'
import { codexCaller, guardedFolder, serveAgents, sharedAgents, takeAsChecked } from '../support/agents.ts'
import { bash, mockDeepSeek, never } from '../support/deepseek.ts'
import { dshEnv } from '../support/dsh.ts'

const CODEX_ACP = fileURLToPath(
  new URL('../../node_modules/@agentclientprotocol/codex-acp/dist/index.js', import.meta.url),
)

/** The Desktop app sets this variable for its DSH. */
const serveShared = sharedAgents({ host: 'acp', env: { ELECTRON_RUN_AS_NODE: '1' } })

/** Our client on an agent that has none of our plugins, so that it has only the protocol to go by. */
async function plainAcp(bin, args, cwd, env) {
  const options = {
    clock: systemClock,
    secrets: () => [],
    config: () => ({ maxSteps: 20, remindSeconds: 300 }),
    confinement: () => ({ readOnly: [] }),
  }
  const child = new DshProcess({ command: [process.execPath, bin], bin, version: 'any' }, { args, cwd, env }, options)
  onTestFinished(() => child.stop())
  const acp = new AcpClient(child)
  await child.boot(acp.initialize())
  const dsh = { process: child, acp, extension: { call: async () => 'read-only' } }
  const agent = { sessionId: '', cwd, workspace: cwd, permission: 'read-only' }
  const events = []
  const run = (task) => {
    const assignment = {
      agent: { ...agent },
      takeTask: () => task,
      opened: (sessionId) => Object.assign(agent, { sessionId }),
      record: (some) => events.push(...some),
      saved() {},
      observe() {},
    }
    return new AcpRun({ use: (work) => work(dsh) }, assignment, options)
  }
  return { agent: acp, events, run }
}

const standIn = (cwd, env, ...args) =>
  plainAcp(ACP_BIN, ['--profile', 'acp', ...args], cwd, { PATH: process.env.PATH, ...env })

test("Codex's ACP agent completes a task, a cancel and a follow-up", async () => {
  const model = await mockResponses()
  onTestFinished(() => model.close())
  const cwd = guardedFolder()
  const env = { ...codexEnv(guardedFolder(), model.url), CODEX_PATH: CODEX_BIN, INITIAL_AGENT_MODE: 'workspace-write' }
  mkdirSync(env.CODEX_HOME)
  writeFileSync(join(env.CODEX_HOME, 'config.toml'), stringify(codexConfig(model.url, cwd)))
  const { run, events } = await plainAcp(CODEX_ACP, [], cwd, env)

  model.steps.push({ tool: 'exec_command', args: { cmd: 'echo made >file' }, builtIn: true }, 'Made it.')
  expect(await run('Make a file.').ended).toEqual({ status: 'completed', answer: 'Made it.', usage: undefined })
  expect(readFileSync(join(cwd, 'file'), 'utf8')).toBe('made\n')
  expect(events).toContainEqual({ kind: 'tool', text: expect.stringContaining('echo made') })

  model.steps.push(never)
  const hanging = run('Hang.')
  await once(model, 'request')
  await hanging.interrupt()
  expect(await hanging.ended).toMatchObject({ status: 'interrupted' })

  model.steps.push('Still here.')
  expect(await run('Go on.').ended).toMatchObject({ status: 'completed', answer: 'Still here.' })
  expect(JSON.stringify(model.requests.at(-1).input)).toMatch(/Make a file\..*Made it\..*Go on\./)
})

test('the protocol alone gives the answer, exit codes and errors, claims no tokens, and refuses wider access', async () => {
  const outside = join(guardedFolder(), 'outside')
  const wider = { sandbox_permissions: 'danger-full-access', justification: 'It is outside.' }
  const scripts = {
    work: [{ ...bash('echo no; exit 3'), text: 'All done!' }, bash(`touch ${outside}`, wider), 'The final answer.'],
    silent: [{ ...bash('true'), text: 'Nearly there.' }, ' '],
    fail: [{ status: 400, error: 'No such feature.' }],
  }
  const model = await mockDeepSeek(({ task, step }) => scripts[task][step])
  const { run, events } = await standIn(guardedFolder(), { ...dshEnv(model.rows), ...model.env })
  expect(await run('work').ended).toStrictEqual({ status: 'completed', answer: 'The final answer.', usage: undefined })
  expect(events).toContainEqual({ kind: 'command', text: 'echo no; exit 3', exit_code: 3, output: 'no' })
  expect(model.calls.at(-1).results[1]).toMatch(/rejected/)
  expect(existsSync(outside)).toBe(false)
  expect(await run('silent').ended).toMatchObject({
    status: 'error',
    error: expect.stringContaining('without a final'),
  })
  expect(await run('fail').ended).toMatchObject({ status: 'error', error: expect.stringMatching(/^No such feature/) })
})

test("dsh_attach resumes the user's stored conversation, with its model and permission, once nobody else writes it", async () => {
  const { call, run, env, folder, model } = await serveShared(({ task, step, messages }) =>
    task === 'write' && step === 0
      ? bash('touch made')
      : `${task} after ${messages.some(({ content }) => content === 'mine')}`,
  )
  const cwd = folder()
  const theirs = await standIn(cwd, env)
  const { sessionId } = await theirs.agent.call('session/new', { cwd, mcpServers: [] })
  const value = JSON.stringify(['deepseek-official', 'deepseek-v4-pro'])
  await theirs.agent.call('session/set_config_option', { sessionId, configId: 'model', value })
  await theirs.agent.call('session/prompt', { sessionId, prompt: [{ type: 'text', text: 'mine' }] })
  // Newer conversations put it on the second page.
  for (const task of ['a', 'b', 'c']) await run(task)

  const attach = (...more) => call('dsh_attach', { session_id: sessionId }, ...more)
  await expect(attach()).rejects.toThrow(/cannot reopen.*already owned.*Web or Desktop/)
  await theirs.agent.call('session/close', { sessionId })
  await expect(attach(codexCaller('read-only', cwd))).rejects.toThrow(/more than your own sandbox/)
  await expect(call('dsh_attach', { session_id: 'nope' })).rejects.toThrow(
    new RegExp(`no stored conversation "nope".*; ${sessionId} in ${cwd}\\.$`),
  )
  const { agent_id, ...attached } = await attach()
  expect(attached).toMatchObject({ status: 'idle', cwd, model: 'deepseek-v4-pro', permission: 'workspace-write' })
  expect(await attach()).toMatchObject({ agent_id })

  await call('dsh_send', { agent_id, task: 'write' })
  expect(await call('dsh_wait', { agent_id })).toMatchObject({ answer: 'write after true', files_changed: ['made'] })
  expect(model.calls.at(-1).body.model).toBe('deepseek-v4-pro')
  // Between runs it is the user's again.
  await theirs.agent.call('session/resume', { sessionId, cwd })
  await call('dsh_send', { agent_id, task: 'more' })
  expect(await call('dsh_wait', { agent_id })).toMatchObject({
    status: 'error',
    error: expect.stringContaining('quit that'),
  })
})

test('a permission that the user has lowered in DSH stays low, until a follow-up names another', async () => {
  const { call, run, env, folder } = await serveShared(({ task, step }) =>
    step === 0 ? bash(`touch ${task}`) : 'Done.',
  )
  const cwd = folder()
  const { agent_id } = await run('first', { cwd })
  const lower = `export const apply = (ctx) =>
    void ctx.on('agent/created', ({ agent }) => void ctx.get('permissionPresets').set(agent.session, 'read-only'))`
  const [plugin, patch] = ['lower.mjs', 'patch.yml'].map((name) => join(folder(), name))
  writeFileSync(plugin, lower)
  writeFileSync(patch, JSON.stringify([{ insert: [{ id: 'lower', name: pathToFileURL(plugin).href }] }]))
  const { agent: theirs } = await standIn(cwd, env, '--patch', patch)
  const [{ sessionId }] = (await theirs.call('session/list', { cwd })).sessions
  await theirs.call('session/resume', { sessionId, cwd })
  await theirs.call('session/close', { sessionId })

  const followUp = async (task, more) => {
    await call('dsh_followup', { agent_id, task, ...more })
    const { files_changed } = await call('dsh_wait', { agent_id })
    return [(await call('dsh_status', { agent_id })).permission, files_changed]
  }
  expect(await followUp('second')).toEqual(['read-only', []])
  expect(await followUp('third', { permission: 'workspace-write' })).toEqual(['workspace-write', ['third']])
  expect(readdirSync(cwd).sort()).toEqual(['first', 'third'])
})

test('a permission that came with a run which never began holds for the next', async () => {
  const { call, run, folder } = await serveShared(
    ({ task, step }) => (task.startsWith('hold') ? never() : step === 0 ? bash(`touch ${task}`) : 'Done.'),
    { maxRunning: 1 },
  )
  const { agent_id } = await run('first', { cwd: folder(), permission: 'read-only' })
  const holder = await call('dsh_start', { task: 'hold', cwd: folder() })
  const granting = await call('dsh_followup', { agent_id, task: 'second', permission: 'workspace-write' })
  expect(granting.status).toBe('queued')
  await call('dsh_interrupt', { agent_id })
  await call('dsh_interrupt', { agent_id: holder.agent_id })

  await call('dsh_followup', { agent_id, task: 'third' })
  expect((await call('dsh_wait', { agent_id })).files_changed).toEqual(['third'])
  expect((await call('dsh_status', { agent_id })).permission).toBe('workspace-write')
})

test('the default model is the first of the catalog, and a choice that DSH lacks is neither offered nor taken', async () => {
  const { run, model, daemon, client } = await serveShared(() => 'Done.')
  const inputs = Object.fromEntries((await client.listTools()).tools.map((tool) => [tool.name, tool.inputSchema]))
  expect(inputs.dsh_start.properties).not.toHaveProperty('preset')
  expect(inputs.dsh_attach.required).toEqual(['session_id'])
  expect(await daemon.control('POST', '/v1/agents/check', {})).toEqual({
    dsh: ACP_VERSION,
    provider: 'deepseek-official',
    model: 'deepseek-flash',
    credentials: null,
  })
  await run('Go', { model: 'deepseek-v4-pro', effort: 'max' })
  await run('Go')
  await run('Go', { model: 'deepseek-v4-flash' })
  expect(model.calls.map(({ body }) => body.model)).toEqual(['deepseek-v4-pro', 'deepseek-flash', 'deepseek-v4-flash'])
  expect(model.calls[0].body.reasoning_effort).toBe('max')
  await expect(run('Go', { preset: 'fancy' })).rejects.toThrow(/no presets.*"fancy".*Leave out/)
  await expect(run('Go', { provider: 'acme' })).rejects.toThrow(/no provider "acme".*deepseek-official, fusion/)
  await expect(run('Go', { model: 'gpt' })).rejects.toThrow(/no model "gpt".*deepseek-flash/)
  await expect(run('Go', { effort: 'extreme' })).rejects.toThrow(/no effort "extreme".*high/)
})

test('a run is steered while its model thinks and while it waits for a job, and stops at its limit on steps', async () => {
  const held = Promise.withResolvers()
  const { call, run, folder, model } = await serveShared(
    ({ task, step, messages }) => {
      if (task === 'first') return held.promise
      if (task === 'serve') return [bash('sleep 600', { run_in_background: true }), 'It is up.'][step]
      if (task === 'loop') return { tool: 'read', args: { file_path: `file-${step}` } }
      const job_id = /started background job ([\w-]+)/.exec(JSON.stringify(messages))[1]
      return [{ tool: 'job_kill', args: { job_id } }, 'It is down.'][step]
    },
    { maxSteps: 5 },
  )
  const { agent_id } = await call('dsh_start', { task: 'first', cwd: folder() })
  const steer = (task) => call('dsh_send', { agent_id, task, mode: 'steer' })
  await expect.poll(() => model.calls).toHaveLength(1)
  expect(await steer('serve')).toMatchObject({ run: 1 })
  held.resolve('Thought.')
  await expect.poll(() => call('dsh_status', { agent_id })).toMatchObject({ activity: expect.stringMatching(/^Wait/) })
  expect(await steer('stop it')).toMatchObject({ run: 1 })
  expect(await call('dsh_wait', { agent_id })).toMatchObject({ run: 1, answer: 'It is down.' })

  expect(await run('loop')).toMatchObject({ status: 'limit_reached' })
  expect(model.calls.filter(({ task }) => task === 'loop')).toHaveLength(5)
})

test('a run waits for a subagent that was started at once, and has its work', async () => {
  const childMayGo = Promise.withResolvers()
  const subagent = { tool: 'subagent', args: { description: 'Help', prompt: 'child', run_in_background: false } }
  const { call, folder, model } = await serveShared(async ({ task, step }) => {
    if (task === 'parent') return [subagent, 'Asked a child.', 'The child is back.'][step]
    await childMayGo.promise
    return [bash('touch made'), "The child's words."][step]
  })
  const { agent_id } = await call('dsh_start', { task: 'parent', cwd: folder() })
  const onprogress = ({ message }) => message.includes('Waiting for a subagent') && childMayGo.resolve()
  expect(await call('dsh_wait', { agent_id }, { onprogress })).toMatchObject({
    answer: 'The child is back.',
    files_changed: ['made'],
    commands: [{ command: 'touch made', exit_code: 0 }],
  })
  expect(model.calls.at(-1).results[0]).toMatch(/^started subagent /)
  expect(model.calls.map(({ task }) => task)).toContain('Agent root sent a message: child')
})

function patch(...lines) {
  const input = ['*** Begin Patch', ...lines, '*** End Patch'].join('\n')
  return { tool: 'apply_patch', args: { input } }
}

test('the files of a patch are recorded, also those before an operation that the guard refuses', async () => {
  const steps = [
    patch('*** Add File: a', '+a', '*** Add File: b', '+b'),
    patch('*** Update File: a', '*** Move to: c', '+a', '*** Delete File: b'),
    patch('*** Add File: d', '+d', '*** Add File: .git/hook', '+x', '*** Add File: e', '+e'),
    'Done.',
  ]
  const { call, run, folder, model } = await serveShared(({ step }) => steps[step])
  const cwd = folder()
  const { agent_id } = await run('Go', { cwd })
  expect(model.calls.at(-1).results[2]).toMatch(/^Patch stopped after 1 of 3 .*A d\n.*read-only for agents/s)
  const { events } = await call('dsh_events', { agent_id })
  expect(events.filter(({ kind }) => kind === 'file').map(({ text }) => text)).toEqual(['a', 'b', 'a', 'c', 'b', 'd'])
  expect(readdirSync(cwd).sort()).toEqual(['c', 'd'])
})

test('a patch updates, moves and deletes the files of a large project in its copy', async () => {
  const steps = [
    patch('*** Update File: a', '+new', '*** Update File: b', '+new'),
    patch('*** Delete File: b', '*** Update File: c', '*** Move to: lib/moved', '+new'),
    bash('cat a lib/*; ls'),
    'Done.',
  ]
  const { run, folder, model } = await serveShared(({ step }) => steps[step])
  const large = Object.fromEntries(Array.from({ length: 5000 }, (_, n) => [`large/${n}`, '']))
  const cwd = writeFiles(folder(), { ...large, a: 'old\n', b: 'old\n', c: 'old\n', 'lib/kept': 'old\n' })
  const { files_changed } = await run('Go', { cwd, workspace: 'isolated' })
  const succeeded = expect.stringMatching(/^Success/)
  expect(model.calls.at(-1).results).toEqual([succeeded, succeeded, 'new\nold\nnew\na\nlarge\nlib\n'])
  expect(files_changed).toEqual(['a', 'b', 'c', 'lib/moved'])
})

test('a crash of DSH, whose commands have no pid for us, leaves none of them running', async () => {
  const sleep = `sleep 600.${randomInt(1e9)}`
  const isSleeping = () => execFileSync('ps', ['-axo', 'args='], { encoding: 'utf8' }).split('\n').includes(sleep)
  const { call, folder, daemon } = await serveShared(({ task }) => (task === 'sleep' ? bash(sleep) : 'Back.'))
  const { agent_id } = await call('dsh_start', { task: 'sleep', cwd: folder() })
  await expect.poll(isSleeping).toBe(true)
  process.kill((await daemon.control('GET', '/v1/status')).agents.hostPid, 'SIGKILL')
  expect(await call('dsh_wait', { agent_id })).toMatchObject({ status: 'interrupted', crashed: true })
  await expect.poll(isSleeping).toBe(false)
  await call('dsh_followup', { agent_id, task: 'More' })
  expect(await call('dsh_wait', { agent_id })).toMatchObject({ answer: 'Back.' })
})

test('the commands that `run_code` runs are in the result', async () => {
  const code = "await tools.bash({ command: 'exit 4', description: 'Fail' })"
  const { run } = await serveAgents(
    ({ step }) => [{ tool: 'run_code', args: { code, description: 'Run' } }, 'Done.'][step],
    {
      host: 'acp',
      config: { agents: { allowFullAccess: true } },
      rows: [
        { id: 'tools', config: { mode: 'code' } },
        { insert: [{ id: 'code-runtime', name: '@deepseek-ai/dsh-code-runtime-worker-thread' }] },
      ],
    },
  )
  expect(await run('Go', { permission: 'danger-full-access' })).toMatchObject({
    answer: 'Done.',
    commands: [{ command: 'exit 4', exit_code: 4 }],
  })
})

const ACCOUNT = { insert: [{ id: 'account', name: new URL('../kit/acp/account.ts', import.meta.url).href }] }

test('someone who is signed in to DeepSeek and has no API key gets agents on that account', async () => {
  const { call, run, env, daemon, folder, model } = await serveAgents(() => 'By key.', {
    host: 'acp',
    env: { DEEPSEEK_API_KEY: '' },
    rows: [ACCOUNT],
  })
  expect(await daemon.control('POST', '/v1/agents/check', {})).toMatchObject({ provider: 'deepseek-account' })
  expect(await run('Go')).toMatchObject({ answer: 'By sign-in.' })
  const { agent_id, next } = await run('Go', { provider: 'deepseek-official' })
  expect(next).toContain('API key')

  writeFileSync(join(env.DSH_HOME, '.credentials.yaml'), 'DEEPSEEK_API_KEY: saved-key\n', { mode: 0o600 })
  const provider = async () => (await call('dsh_start', { task: 'Go', cwd: folder() })).provider
  await expect.poll(provider, { interval: 500 }).toBe('deepseek-official')
  await call('dsh_followup', { agent_id, task: 'Again' })
  expect(await call('dsh_wait', { agent_id })).toMatchObject({ answer: 'By key.' })
  expect(model.calls.find(({ task }) => task === 'Again').body.model).toBe('deepseek-flash')
})

test("the user's DSH home stays theirs: its old settings are left for Web, and their changes take effect", async () => {
  const { call, run, env, home, daemon } = await serveAgents(() => 'By key.', { host: 'acp' })
  const inHome = (name) => join(env.DSH_HOME, name)
  const hostPid = async () => (await daemon.control('GET', '/v1/status')).agents.hostPid
  writeFileSync(inHome('settings.yaml'), '{}')
  const { agent_id } = await run('Go')
  expect(readdirSync(env.DSH_HOME).filter((name) => name.startsWith('settings'))).toEqual(['settings.yaml'])

  const first = await hostPid()
  await expect(run('Go', { provider: 'deepseek-account' })).rejects.toThrow(/no provider.*cordis\.patch\.yml/)
  expect(await hostPid()).toBe(first)
  const withoutAccount = readFileSync(inHome('cordis.patch.yml'))
  new YamlFile(inHome('cordis.patch.yml')).append(ACCOUNT)
  takeAsChecked(home, env.DSH_HOME)
  const onAccount = await run('Go', { provider: 'deepseek-account' })
  expect(onAccount).toMatchObject({ answer: 'By sign-in.' })
  // DSH 0.2's profile `acp` does not watch its config.
  expect(await hostPid()).not.toBe(first)

  writeFileSync(inHome('cordis.patch.yml'), withoutAccount)
  await call('dsh_send', { agent_id: onAccount.agent_id, task: 'More' })
  const { error } = await call('dsh_wait', { agent_id: onAccount.agent_id })
  expect(error).toMatch(/cannot reopen.*"deepseek-account".*Copy its row/)
  expect(error).not.toContain('quit')

  rmSync(inHome('sessions'), { recursive: true })
  await call('dsh_send', { agent_id, task: 'More' })
  expect((await call('dsh_wait', { agent_id })).error).toMatch(/no longer has the conversation.*Start a new agent/)
})

test("a job's notice in DSH 0.2 has its output, which is not read for its status", () => {
  const reader = new LogReader()
  const content = (text) => [{ type: 'text', text }]
  reader.read({ type: 'tool/call', data: { callId: 'c', name: 'bash', arguments: { command: 'build' } } })
  reader.read({
    type: 'tool/result',
    data: { message: { toolCallId: 'c', content: content('started background job b-1') } },
  })
  const output = `[status: completed, exit code: 0]\n${'[warn] x\n'.repeat(100)}end`
  const notice = content(
    `background job b-1 (bash: build) finished [status: completed, exit code: 2]. Output:\n${output}`,
  )
  expect(reader.read({ type: 'user/message', data: { source: { kind: 'tool-jobs' }, content: notice } })).toEqual([
    { kind: 'command', text: 'build', exit_code: 2, output },
  ])
})
