import { chmodSync, lstatSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { CodexConfig } from '../../src/cli/integrations/codex/codex-config.ts'
import { tempFolder } from '../support/daemon.ts'

const ENTRY = { command: 'C:\\Programme\\nö de.exe', args: ['it\'s "here"', 'mcp'], env: { DSH_FUSION_HOME: '/h' } }

function homeWith(text) {
  const home = tempFolder()
  const file = join(home, 'config.toml')
  writeFileSync(file, text)
  return { home, file, config: () => new CodexConfig(home), text: () => readFileSync(file, 'utf8') }
}

const PIECES = [
  '# a comment with [mcp_servers.dsh] in it',
  '',
  '[a]   # spaced\nbig = 9007199254740993\nwhen = 2026-01-02T03:04:05Z',
  '[b]\ntext = """\n[mcp_servers.dsh]\ncommand = "not a key"\n"""',
  "[c]\nraw = '''\n\n[mcp_servers.dsh.env]\n'''",
  '[d]\nnested = [\n  ["mcp_servers"],\n  # why\n  [1, 2]\n]',
  '[mcp_servers.other]\ncommand = "x"\n\n[mcp_servers.other.env]\nKEY = "значение"',
  '  [ mcp_servers . "dsh.old" ]\n  url = "http://127.0.0.1"',
  '[[skills.config]]\npath = "a"\n[[skills.config]]\npath = "b"',
]

test('registering only adds lines, is repeatable, and is undone to the byte', () => {
  const { file, config, text } = homeWith('')
  const files = fc
    .tuple(fc.shuffledSubarray(PIECES), fc.constantFrom('\n', '\r\n'), fc.constantFrom('', '\uFEFF'), fc.boolean())
    .map(([pieces, eol, bom, ends]) => bom + (pieces.join('\n') + (ends ? '\n' : '')).replaceAll('\n', eol))
  fc.assert(
    fc.property(files, (before) => {
      writeFileSync(file, before)
      config().register(ENTRY)
      const after = text()
      expect(after.startsWith(before)).toBe(true)
      expect(config().entry).toMatchObject(ENTRY)
      if (before.includes('\r\n')) expect(after).not.toMatch(/[^\r]\n/)
      config().register(ENTRY)
      expect(text()).toBe(after)
      config().unregister()
      expect(text()).toBe(before)
    }),
    { seed: 7, numRuns: 150 },
  )
})

test("a changed entry keeps its place and the user's own keys", () => {
  const { config, text } = homeWith(`[mcp_servers."dsh"] # mine
command = "old"
args = [
  "gone",
]
# I like it short
tool_timeout_sec = 60
startup_timeout_sec = 5

[mcp_servers.dsh.env]
DSH_FUSION_HOME = "/h"

[mcp_servers.dsh.tools.dsh_start]
approval_mode = "prompt"

[tui]
`)
  config().register({ url: 'http://127.0.0.1:1/agents-mcp' })
  expect(config().entry).toEqual({
    url: 'http://127.0.0.1:1/agents-mcp',
    tool_timeout_sec: 60,
    startup_timeout_sec: 5,
    default_tools_approval_mode: 'approve',
    tools: { dsh_start: { approval_mode: 'prompt' } },
  })
  expect(text()).toMatch(/^\[mcp_servers."dsh"\] # mine\nurl = .*\ndefault_tools.*\n# I like it short\n/)
  config().unregister()
  expect(text().trim()).toMatch(/^# I like it short\n+\[tui\]$/)
})

test('variables and headers that the user has added to the entry survive a change', () => {
  const { config, text } = homeWith(`[mcp_servers.dsh]
command = "old"
env_vars = ["MINE", "DSH_HOME", { name = "FAR", source = "local" }]

[mcp_servers.dsh.env]
DSH_FUSION_HOME = "/old"
DEEPSEEK_API_KEY = "only here"
"ProgramFiles(x86)" = "C:"
`)
  const entry = { ...ENTRY, env_vars: ['DSH_HOME', 'NO_PROXY'] }
  config().register(entry)
  expect(config().entry).toMatchObject({
    args: ENTRY.args,
    env: { DSH_FUSION_HOME: '/h', DEEPSEEK_API_KEY: 'only here', 'ProgramFiles(x86)': 'C:' },
    env_vars: ['MINE', 'DSH_HOME', { name: 'FAR', source: 'local' }, 'NO_PROXY'],
  })
  const written = text()
  config().register(entry)
  expect(text()).toBe(written)
})

test('a link whose target is missing is refused, and stays a link', () => {
  const home = tempFolder()
  symlinkSync(join(home, 'unmounted', 'config.toml'), join(home, 'config.toml'))
  expect(() => new CodexConfig(home).register(ENTRY)).toThrow(/link to a file that is missing/)
  expect(lstatSync(join(home, 'config.toml')).isSymbolicLink()).toBe(true)
})

test('a linked config is edited where it lives, and keeps its mode', () => {
  const dotfiles = homeWith('model = "x"\n')
  chmodSync(dotfiles.file, 0o644)
  const home = tempFolder()
  symlinkSync(dotfiles.file, join(home, 'config.toml'))
  new CodexConfig(home).register(ENTRY)
  expect(lstatSync(join(home, 'config.toml')).isSymbolicLink()).toBe(true)
  expect(dotfiles.text()).toContain('[mcp_servers.dsh]')
  expect(statSync(dotfiles.file).mode & 0o777).toBe(0o644)
})

test.each([
  ['an inline table', 'mcp_servers = { other = { command = "x" } }\n', /\[mcp_servers\.NAME\]/],
  ['a syntax error', 'a = 1\nkey = "sk-secret\n', /line 2/],
  ['UTF-16', Buffer.from('\uFEFFa = 1\n', 'utf16le'), /UTF-8/],
])('%s is refused with its cause, and the file is left alone', (_name, content, cause) => {
  const { file, config } = homeWith(content)
  expect(() => config().register(ENTRY)).toThrow(cause)
  expect(() => config().register(ENTRY)).not.toThrow(/sk-secret/)
  expect(readFileSync(file)).toEqual(Buffer.from(content))
})
