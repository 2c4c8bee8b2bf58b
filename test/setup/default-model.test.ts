import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { parseDocument } from 'yaml'
import {
  defaultModel,
  restoreDefaultModel,
  setDefaultModel,
} from '../../src/cli/integrations/dsh-plugin/default-model.ts'
import { installDesktop } from '../kit/dsh/installs.ts'
import { act, final } from '../plugin/script.ts'
import { openSession } from '../plugin/web-session.ts'
import { startBrain } from '../support/brain.ts'
import { makeHome, tempFolder } from '../support/daemon.ts'
import { startWeb } from '../support/dsh.ts'
import { newUser, posixTest } from './user.ts'

const read = (path) => readFileSync(path, 'utf8')
const ROUTE = { modelId: 'chatgpt', reasoningEffort: 'high' }
const THEIR_ROW = '- id: agent-default-model\n  config:\n    provider: deepseek-official\n    model: pro # mine\n'
const SETTINGS = `# Mine
theme:   dark
agent-default-model:
  provider: 'deepseek-official'  # not the gateway
  # The large one.
  model: deepseek-v4-pro
  reasoningEffort: max
`

function profileWith(text, settingsText) {
  const [home, folder] = [tempFolder(), tempFolder()]
  vi.stubEnv('DSH_HOME', folder)
  onTestFinished(() => void vi.unstubAllEnvs())
  mkdirSync(join(folder, 'profiles/web'), { recursive: true })
  const [patch, settings] = [join(folder, 'profiles/web/cordis.patch.yml'), join(folder, 'settings.yaml')]
  writeFileSync(patch, text)
  if (settingsText) writeFileSync(settings, settingsText)
  return { home, patch, settings }
}

posixTest('after setup, headless and the subagent of a first Web session go to ChatGPT', async () => {
  const user = newUser()
  // DSH is not told of this folder, as Desktop would not be.
  const home = makeHome()
  const cli = (args) => user.cli(args, { DSH_FUSION_HOME: home })
  onTestFinished(async () => void (await cli(['stop'])))
  expect((await cli(['setup', '--yes'])).code).toBe(0)
  const url = `http://127.0.0.1:${JSON.parse(read(join(home, 'daemon.json'))).port}`
  startBrain({ url }, ({ entries }) => {
    const task = entries.find(({ role }) => role === 'user').text
    const result = entries.find(({ role }) => role === 'result')
    if (task !== 'Delegate') return final(`ChatGPT did: ${task}`)
    if (result) return final(result.text)
    return act('subagent', { description: 'Count', prompt: 'Count', run_in_background: false })
  })
  const sayHi = () => user.dsh(['--profile', 'headless', 'say hi'])
  expect((await sayHi()).output).toContain('ChatGPT did: say hi')
  const web = await startWeb('', { folder: user.folder, rows: [] })
  expect((await (await openSession(web)).ask('Delegate')).text).toContain('ChatGPT did: Count')
  await web.stop()

  // A choice in Web's picker outranks the profiles, and only a flag or an answer overrules it.
  const settings = join(user.env.DSH_HOME, 'settings.yaml')
  writeFileSync(settings, SETTINGS)
  expect((await cli(['setup', '--yes'])).stdout).toContain('DSH keeps its default model')
  const { 'model:web': shown } = await user.doctor([], { DSH_FUSION_HOME: home })
  expect(shown).toMatchObject({ status: 'ok', message: expect.stringContaining('deepseek-official/deepseek-v4-pro') })
  await cli(['setup', '--yes', '--default-model'])
  expect((await sayHi()).output).toContain('ChatGPT did: say hi')

  expect((await cli(['uninstall'])).code).toBe(0)
  expect(read(settings)).toBe(SETTINGS)
  expect((await sayHi()).stderr).toContain('deepseek-official')
})

posixTest('a default that was declined stays declined in a script', async () => {
  const user = newUser({ dsh: false })
  installDesktop(user)
  for (const flags of [['--no-default-model'], []]) {
    expect((await user.cli(['setup', '--yes', ...flags])).code).toBe(0)
    expect(read(user.profile('desktop', 'cordis.patch.yml'))).not.toContain('fusion')
  }
})

test.each([
  ['an empty list', '# Mine\n[] # none yet\n'],
  ['rows and comments', `# Mine\n${THEIR_ROW}\n# Off\n-   id: hmr\n    disabled: !!js true\n\n# The end\n`],
  ['a BOM and CRLF', `\uFEFF# Mine\n${THEIR_ROW}`.replaceAll('\n', '\r\n')],
  ['no last newline', THEIR_ROW.trimEnd()],
  ['an indented list', '---\n  - id: a\n    config:\n      text: |\n        - one\n    # Later\n'],
  ['JSON', JSON.stringify([{ id: 'a', disabled: true }], null, 2)],
])('a patch file with %s keeps every byte', (_name, text) => {
  const { home, patch, settings } = profileWith(text, SETTINGS)
  for (const modelId of ['chatgpt', 'pro: "#1"']) {
    setDefaultModel(home, 'web', { ...ROUTE, modelId })
    expect(defaultModel('web')).toMatchObject({ provider: 'fusion', model: modelId, reasoningEffort: 'high' })
  }
  expect(read(patch).match(/fusion/g)).toHaveLength(1)
  for (const comment of (text + SETTINGS).match(/# [\w ]+/g)) expect(read(patch) + read(settings)).toContain(comment)
  restoreDefaultModel(home)
  expect([read(patch), read(settings)]).toEqual([text, SETTINGS])
})

test('a choice that the user has made since stays', () => {
  const { home, patch, settings } = profileWith('[]\n', SETTINGS)
  setDefaultModel(home, 'web', ROUTE)
  const later = SETTINGS.replace('v4-pro', 'v5')
  writeFileSync(patch, THEIR_ROW)
  writeFileSync(settings, later)
  expect(restoreDefaultModel(home)).toEqual([])
  expect([read(patch), read(settings)]).toEqual([THEIR_ROW, later])
})

test('the old choice comes back after 0.2 has imported the settings and written the row anew', () => {
  const { home, patch, settings } = profileWith('[]\n', SETTINGS)
  setDefaultModel(home, 'web', ROUTE)
  renameSync(settings, `${settings}.imported`)
  const row =
    '- id: agent-default-model\n  config:\n    provider: fusion\n    model: chatgpt\n    reasoningEffort: high\n'
  writeFileSync(patch, `${row}# Mine\n- id: ui-settings\n  config: {}\n`)
  restoreDefaultModel(home)
  expect(defaultModel('web')).toMatchObject({ model: 'deepseek-v4-pro', reasoningEffort: 'max' })
  expect(read(patch)).toContain('# Mine\n- id: ui-settings')
})

test('a patch file in another encoding is read, and never saved', () => {
  const bytes = Buffer.from(`# Zoë\n${THEIR_ROW}`, 'latin1')
  const { home, patch } = profileWith(bytes)
  expect(defaultModel('web').model).toBe('pro')
  expect(() => setDefaultModel(home, 'web', ROUTE)).toThrow('is not UTF-8')
  expect(readFileSync(patch)).toEqual(bytes)
})

test.for(['[]\n', THEIR_ROW])("the row is taken back after 0.2's picker has added an effort to it: %#", (text) => {
  const { home, patch } = profileWith(text)
  setDefaultModel(home, 'web', ROUTE)
  const document = parseDocument(read(patch))
  const config = { provider: 'fusion', model: 'chatgpt', reasoningEffort: 'high' }
  document.setIn([document.toJS().length - 1, 'config'], document.createNode(config))
  writeFileSync(patch, String(document))
  restoreDefaultModel(home)
  expect(read(patch)).toBe(text)
})

test('a broken patch file is named and left alone', () => {
  const text = '- id: a\n  key: "sk-secret\n'
  const { home, patch } = profileWith(text)
  expect(() => setDefaultModel(home, 'web', ROUTE)).toThrow(/^(?!.*sk-secret).*not valid YAML at line/s)
  expect(read(patch)).toBe(text)
})
