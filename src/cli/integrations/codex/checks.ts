import which from 'which'
import { requireAgentDsh } from '../../../daemon/agent-dsh.ts'
import { type Codex, requireCodex } from '../../../daemon/find-codex.ts'
import { findDsh } from '../../../daemon/find-dsh.ts'
import { daemonStatus } from '../../../daemon/inspect.ts'
import { attempt, type Check, fail, ok, skip, warn } from '../../ui/check.ts'
import { checkClaude } from '../claude.ts'
import { bootDsh, codexAccount, dshAccount } from '../delegation/accounts.ts'
import { ownerOf, SERVER_NAME } from '../delegation/entry.ts'
import { readRecord } from '../delegation/record.ts'
import { SKILL_NAME, skillFile, skillState } from '../delegation/skill.ts'
import { CodexConfig } from './codex-config.ts'
import { checkWaking, connectionProblem, inspectCodex } from './probe-codex.ts'

const AGAIN = 'Run `dsh-fusion setup codex`.'

async function checkServer(home: string, codex: Codex, { entry, file }: CodexConfig, up: boolean): Promise<Check> {
  const id = 'codex.mcp'
  if (!entry || ownerOf(entry) !== home) return fail(id, `${file} does not name this daemon.`, AGAIN)
  if (entry.url) return fail(id, `${file} names the daemon by a URL, which Codex would call through a proxy.`, AGAIN)
  if (entry.enabled === false) {
    return warn(id, `The MCP server ${SERVER_NAME} is turned off.`, `Remove \`enabled = false\` from it in ${file}.`)
  }
  // Connecting would start the daemon, and a check changes nothing.
  if (!up) return skip(id, `${SERVER_NAME} is registered. Start the daemon to try it.`)
  const problem = await connectionProblem(home, codex, entry)
  return problem
    ? fail(id, `Codex cannot load the dsh tools (${problem}).`, AGAIN)
    : ok(id, `Codex loads the dsh tools as ${file} names them`)
}

function checkSkill(codexHome: string, installed: string): Check {
  const state = skillState(codexHome, installed)
  if (state === 'missing') return warn('codex.skill', `${skillFile(codexHome)} is missing.`, AGAIN)
  if (state === 'old') return warn('codex.skill', `The skill ${SKILL_NAME} is from another version.`, AGAIN)
  return ok('codex.skill', `The skill ${SKILL_NAME} is installed${state === 'edited' ? ', with your edits' : ''}`)
}

async function checkCodex(home: string, codexHome: string, skill: string, up: boolean): Promise<Check[]> {
  const codex = requireCodex(home)
  const config = new CodexConfig(codexHome)
  const { version, problem } = await inspectCodex(home, codex)
  if (problem) return [fail('codex', `Codex ${version} ${problem}.`, AGAIN)]
  return [
    ok('codex', `Codex ${version} (${codex.command.at(-1)})`),
    await checkServer(home, codex, config, up),
    await checkWaking(codex, codexHome),
    checkSkill(codexHome, skill),
    await codexAccount(codex, codexHome, config),
  ]
}

function checkSandbox(): Check[] {
  if (process.platform !== 'linux' || which.sync('bwrap', { nothrow: true })) return []
  const problem = "bubblewrap is missing, so agents' commands are not cut off from loopback."
  return [warn('agents.sandbox', problem, 'Install the package bubblewrap, then run `dsh-fusion restart`.')]
}

async function checkAgents(home: string, up: boolean): Promise<Check[]> {
  // A wrong version is known without a daemon.
  if (!up && findDsh(home)) requireAgentDsh(home)
  if (!up) return [skip('agents', 'Start the daemon to see whether DSH boots.')]
  const host = await bootDsh(home)
  return [ok('agents', `DSH ${host.dsh} boots and can host agents`), dshAccount(home, host), ...checkSandbox()]
}

export function checkClients(home: string): Promise<Check[]> {
  return attempt('codex', async () => {
    const { codex, claude } = readRecord(home)
    const homes = Object.entries(codex)
    if (homes.length + claude.length === 0) {
      return skip('codex', 'Not set up. `dsh-fusion setup codex` lets Codex delegate to DSH agents.')
    }
    const up = Boolean(await daemonStatus(home).catch(() => null))
    const checks = await Promise.all([
      attempt('agents', () => checkAgents(home, up)),
      ...homes.map(([codexHome, { skill }]) => attempt('codex', () => checkCodex(home, codexHome, skill, up))),
      ...claude.map((folder) => attempt('claude.mcp', () => checkClaude(home, folder))),
    ])
    return checks.flat()
  })
}
