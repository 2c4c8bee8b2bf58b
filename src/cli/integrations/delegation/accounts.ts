import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { FusionError } from '../../../base/errors.ts'
import type { AgentsProbe } from '../../../contract/agents.ts'
import { callControl } from '../../../contract/control-client.ts'
import type { Codex } from '../../../daemon/find-codex.ts'
import { dshHome, findDsh } from '../../../daemon/find-dsh.ts'
import { type Check, ok, warn } from '../../ui/check.ts'
import type { CodexConfig } from '../codex/codex-config.ts'
import { runCodex } from '../codex/probe-codex.ts'
import { serviceInstalled } from '../service/service.ts'

const KEY = 'DEEPSEEK_API_KEY'

/** Has the daemon boot DSH as it would for an agent. No model is called. */
export function bootDsh(home: string): Promise<AgentsProbe> {
  return callControl<AgentsProbe>('POST', '/v1/agents/check', { home, body: {} }).catch((error) => {
    if (error.code !== 'not_found' || !findDsh(home)) throw error
    const problem = 'The daemon was started where it cannot find the DSH of this shell.'
    throw new FusionError('not_found', `${problem} Run \`dsh-fusion restart\` here, then run this again.`)
  })
}

/** The login service is given no API keys, so one that only this shell has is gone at the next login. */
function serviceKeyProblem(): Check | undefined {
  const saved = ['.credentials.yaml', '.env']
    .map((name) => join(dshHome(), name))
    .some((file) => existsSync(file) && readFileSync(file, 'utf8').includes(KEY))
  if (!process.env[KEY] || saved) return undefined
  const fix = `Add the line ${KEY}=<your key> to ${join(dshHome(), '.env')}.`
  return warn('agents.account', `${KEY} is set only in this shell, where the login service will not see it.`, fix)
}

export function dshAccount(home: string, { provider, credentials }: AgentsProbe): Check {
  const fleeting = provider.startsWith('deepseek') && serviceInstalled(home) && serviceKeyProblem()
  if (fleeting) return fleeting
  if (credentials) return ok('agents.account', `DSH has what it needs to call ${provider}`)
  const fix = `Run \`dsh-fusion dsh web\` and enter the key on the Models page, which saves it in ${dshHome()}.`
  return warn('agents.account', `DSH has no API key for ${provider}, so agents cannot work yet.`, fix)
}

export async function codexAccount(codex: Codex, codexHome: string, { values }: CodexConfig): Promise<Check> {
  const provider = values.model_provider ?? 'openai'
  if (provider !== 'openai') return ok('codex.account', `Codex uses the provider ${provider}`)
  if ((await runCodex(codex, codexHome, ['login', 'status'])).ok) return ok('codex.account', 'Codex is signed in')
  return warn('codex.account', 'Codex is not signed in.', `Run \`${codexCommand(codex)} login\`.`)
}

export function codexCommand({ source }: Codex): string {
  return source === 'private' ? 'dsh-fusion codex' : 'codex'
}
