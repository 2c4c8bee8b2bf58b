import { execFile } from 'node:child_process'
import { existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { secondsToWait } from '../../src/agents/wait.ts'
import { AGENTS_MCP_PATH, agentsToken, CLIENT_META } from '../../src/contract/agents.ts'
import { CLAUDE_BIN, claudeEnv } from '../kit/claude/launch.ts'
import { mockMessages } from '../kit/claude/messages.ts'
import { serveAgents } from '../support/agents.ts'
import { BIN, tempFolder } from '../support/daemon.ts'
import { codexUser } from './user.ts'

async function mockClaudeModel() {
  const model = await mockMessages()
  onTestFinished(model.close)
  return model
}

/** Runs one prompt to its end. */
function claude(env, cwd, ...args) {
  const running = promisify(execFile)(CLAUDE_BIN, ['-p', 'Delegate.', ...args, '--allowedTools', 'mcp__dsh'], {
    env,
    cwd,
  })
  running.child.stdin.end()
  onTestFinished(() => void running.child.kill('SIGKILL'))
  return running
}

/** Has the daemon print each timer of minutes, in place of a test that waits them out. */
const TELLING_CLOCK = `data:text/javascript,${encodeURIComponent(`const real = setTimeout
  globalThis.setTimeout = (job, ms, ...rest) => (ms >= 2e5 && console.log('timer', Math.round(ms / 6e4), 'min'), real(job, ms, ...rest))`)}`.replaceAll(
  "'",
  '%27',
)

const delegate = (cwd) => [
  { tool: 'dsh_start', args: { task: 'alpha', cwd } },
  { tool: 'dsh_wait', args: { agent_id: 'alpha' } },
]

test('after `setup claude`, Claude Code has the skill and delegates, and uninstall leaves only what is not ours', async () => {
  const [user, model] = [await codexUser({ codex: false }), await mockClaudeModel()]
  const folder = join(user.folder, 'claude config')
  Object.assign(user.env, claudeEnv(folder, model.url))
  const setUp = () => user.cli(['setup', 'claude', '--yes'])
  expect((await setUp()).stderr).toContain('Claude Code was not found')
  symlinkSync(CLAUDE_BIN, join(user.bin, 'claude'))
  const other = ['mcp', 'add', '--scope', 'user', 'other', 'false']
  await promisify(execFile)(CLAUDE_BIN, other, { env: user.env, cwd: user.cwd })
  expect(await setUp()).toMatchObject({ code: 0 })

  writeFileSync(join(user.home, 'clients.json'), JSON.stringify({ codex: null }))
  expect(await setUp()).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/clients\.json is damaged.*Delete it/s),
  })

  // As 0.1.0 left it.
  const skill = join(folder, 'skills', 'delegate-to-dsh', 'SKILL.md')
  rmSync(skill)
  writeFileSync(join(user.home, 'clients.json'), JSON.stringify({ codex: {}, claude: [folder] }))
  expect(await user.doctor()).toMatchObject({
    'claude.mcp': { status: 'ok' },
    'claude.skill': { status: 'warn', fix: expect.stringContaining('setup claude') },
  })
  expect(await setUp()).toMatchObject({ code: 0 })

  model.steps.push(...delegate(user.cwd))
  await claude(user.env, user.cwd)
  expect(JSON.stringify(model.requests[0])).toContain('delegate-to-dsh')
  expect(JSON.stringify(model.requests[2].messages)).toContain('alpha is done')

  expect(await user.cli(['uninstall', '--yes'])).toMatchObject({ code: 0 })
  expect(Object.keys(JSON.parse(readFileSync(join(folder, '.claude.json'), 'utf8')).mcpServers)).toEqual(['other'])
  expect(existsSync(skill)).toBe(false)
})

test.for(['stdio', 'http'])('over %s, Claude Code gets a wait that lasts, and no dsh_watch', async (type) => {
  const finish = Promise.withResolvers()
  const agents = await serveAgents(() => finish.promise, { env: { NODE_OPTIONS: `--import ${TELLING_CLOCK}` } })
  const { home, daemon } = agents
  const [model, folder, cwd] = [await mockClaudeModel(), tempFolder(), agents.folder()]
  const dsh = {
    stdio: { command: process.execPath, args: [BIN, 'mcp'], env: { DSH_FUSION_HOME: home } },
    http: { url: daemon.controlUrl + AGENTS_MCP_PATH, headers: { authorization: `Bearer ${agentsToken(home)}` } },
  }[type]
  const env = { PATH: process.env.PATH, HOME: folder, ...claudeEnv(folder, model.url) }
  model.steps.push(...delegate(cwd))
  const ended = claude(env, cwd, '--mcp-config', JSON.stringify({ mcpServers: { dsh: { type, ...dsh } } }))

  await expect.poll(daemon.output).toContain('timer 1440 min')
  finish.resolve('alpha is done')
  await ended
  expect(model.requests).toHaveLength(3)
  expect(JSON.stringify(model.requests[2].messages)).toContain('alpha is done')
  expect(JSON.stringify(model.requests[0])).toContain('dsh_followup')
  expect(JSON.stringify(model.requests[0])).not.toMatch(/dsh_(un)?watch/)
})

test.for([
  ['codex', undefined, 0, 240],
  ['codex', undefined, 100, 140],
  ['claude-code', undefined, 400, 86_000],
  ['claude-code', 30, 40, 0],
])('%s, asking for %s s of which a restart took %s, waits %s s', ([client, asked, spentSeconds, seconds]) => {
  expect(secondsToWait(asked, { client, caller: { meta: { [CLIENT_META]: { spentSeconds } } } })).toBe(seconds)
})
