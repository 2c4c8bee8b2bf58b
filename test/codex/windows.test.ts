// Windows is simulated: the stdio server is told that it runs there, and a script stands in for PowerShell and WMI.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { findDaemon } from '../../src/contract/control-client.ts'
import { newUser, posixTest } from '../setup/user.ts'
import { BIN } from '../support/daemon.ts'

const AS_WINDOWS = `data:text/javascript,Object.defineProperty(process,'platform',{value:'win32'})`

async function listTools(user) {
  const server = user.node(['--import', AS_WINDOWS, BIN, 'mcp'])
  server.child.stdin.end(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' })}\n`)
  const { stdout, stderr } = await server
  expect(stdout).toContain('dsh_start')
  return stderr
}

posixTest('on Windows the stdio server has the daemon started by another process, outside its job', async () => {
  const user = newUser({ dsh: false })
  Object.assign(user.env, { PSModulePath: 'of PowerShell 7', SOME_KEY: `山 '$(secret)" %PATH%` })
  const steps = [
    'printf %s "$PSModulePath$SOME_KEY" > "$0.env"',
    'echo "$PWD $*" > "$0.calls"',
    'eval "$DSH_FUSION_START"',
    'cp "$DSH_FUSION_HOME/daemon.json" "$0.made"',
  ]
  user.program('powershell.exe', steps.join('\n'))
  expect(await listTools(user)).toBe('')
  expect(JSON.parse(readFileSync(join(user.bin, 'powershell.exe.made'), 'utf8')).pid).toBe(findDaemon(user.home).pid)
  expect(readFileSync(join(user.bin, 'powershell.exe.env'), 'utf8')).toBe(user.env.SOME_KEY)
  const [call] = user.calls('powershell.exe')
  expect(call.startsWith(`${user.home} -NoProfile`)).toBe(true)
  expect(call.slice(user.home.length)).toMatch(/^[^"山]*Win32_Process[^"山]*$/)
})

posixTest('where Windows refuses that, the daemon still comes up, and the log says how to keep it', async () => {
  const user = newUser({ dsh: false })
  user.program('powershell.exe', 'exit 2')
  expect(await listTools(user)).toContain('dsh-fusion restart')
})
