// `npm run try-agent`: an agent and a follow-up in the DSH that is installed, through the daemon and the command line.
// Its model is the barrier check's scripted one, and its state folder and DSH home are its own.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pluginUrl } from '../src/agents/confinement/guard-rows.ts'
import { PACKAGE_ROOT } from '../src/base/package-info.ts'
import { realPath } from '../src/base/paths.ts'
import { newSecret } from '../src/base/secrets.ts'
import { removeTree } from '../src/base/write-file.ts'
import { configFile } from '../src/config/state-folder.ts'
import { agentsTempFolder } from '../src/contract/agents.ts'
import { SCRIPTED, type ScriptedConfig, taskFor } from '../src/contract/barrier-check.ts'

const folder = realPath(mkdtempSync(join(tmpdir(), 'dsh-fusion-agent-')))
const [home, dshHome, project] = [join(folder, 'state'), join(folder, 'dsh'), join(folder, 'project')]
for (const path of [home, dshHome, project]) mkdirSync(path, { mode: 0o700 })

const shell = process.platform === 'win32' ? 'pwsh' : 'bash'
const config: ScriptedConfig = {
  scripts: {
    first: { calls: [{ name: 'write', arguments: { file_path: 'first.txt', content: 'Made by an agent.' } }] },
    second: { calls: [{ name: shell, arguments: { description: 'Copy it', command: 'cp first.txt second.txt' } }] },
  },
  transcripts: folder,
}
// The barrier check copies this patch to another home, and brings the same plugin with scripts of its own.
const elsewhere = JSON.stringify(`process.env.DSH_HOME !== ${JSON.stringify(dshHome)}`)
const row = `id: try-agent, name: "${pluginUrl('check/index')}", disabled: !!js ${elsewhere}`
writeFileSync(join(dshHome, 'cordis.patch.yml'), `- insert: [{ ${row}, config: ${JSON.stringify(config)} }]\n`)
const settings = { ownerPassword: newSecret(), staticToken: newSecret(), port: 0, controlPort: 0, notifications: false }
writeFileSync(configFile(home), JSON.stringify(settings), { mode: 0o600 })

function fusion(...args: string[]): string {
  const env = { ...process.env, DSH_FUSION_HOME: home, DSH_HOME: dshHome, DSH_TELEMETRY_DISABLED: '1' }
  const bin = join(PACKAGE_ROOT, 'bin', 'dsh-fusion.mjs')
  return execFileSync(process.execPath, [bin, ...args], { cwd: project, env, encoding: 'utf8' }).trim()
}

try {
  fusion('start')
  const id = fusion('agents', 'start', '--provider', SCRIPTED, '--task', taskFor('first'))
  fusion('agents', 'wait', id)
  // So that the follow-up has to resume the conversation from disk.
  fusion('restart')
  fusion('agents', 'followup', id, '--task', taskFor('second'))
  fusion('agents', 'wait', id)
  const result = JSON.parse(fusion('agents', 'result', id, '--json'))
  assert.deepEqual(result.files_changed, ['second.txt'])
  assert.deepEqual(result.commands, [{ command: 'cp first.txt second.txt', exit_code: 0 }])
  assert.equal(readFileSync(join(project, 'second.txt'), 'utf8'), 'Made by an agent.')
  assert.ok(readFileSync(join(folder, 'second.json'), 'utf8').includes(taskFor('first')), 'It forgot its first task.')
  console.log('An agent wrote a file, and after a restart remembered that and ran a command.')
} finally {
  fusion('stop')
  for (const path of [agentsTempFolder(home), folder]) removeTree(path)
}
