import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { linesOf } from '../../src/dashboard/page/patch.ts'
import { writeFiles } from '../kit/files.ts'
import { sharedAgents } from '../support/agents.ts'
import { newPage } from '../support/browser.ts'
import { MASK, untagged } from '../support/credentials.ts'
import { OWNER_PASSWORD } from '../support/daemon.ts'
import { bash } from '../support/deepseek.ts'
import { card, confirm, drawer, focused, MARKUP, openDashboard, question, sayYes } from './support.ts'

const serveAgents = sharedAgents()

/** Agents whose task is a command, in a project with one file. `meanwhile` is what the user does during a run. */
async function setUp(meanwhile = () => {}) {
  const agents = await serveAgents(({ task, step }) => (step === 0 ? bash(task) : (meanwhile() ?? 'Done.')))
  const cwd = agents.folder()
  const cart = join(cwd, 'cart.ts')
  writeFileSync(cart, 'one\ntwo\nthree\n')
  const page = await newPage()
  const errors = await openDashboard(page, agents.daemon)
  const work = async (name, command, args) => {
    const { agent_id } = await agents.run(command, { name, cwd, ...args })
    await card(page, 'Agents').getByRole('button', { name }).click()
    return agent_id
  }
  const file = (name) => drawer(page).locator('details', { has: page.locator('summary', { hasText: name }) })
  const stands = (place) => drawer(page).getByText(place, { exact: true }).waitFor()
  return { ...agents, cwd, cart, page, errors, work, file, stands }
}

/** What a command changed in the folder is unsure, and so is not ticked at first. */
async function undoAll(page) {
  await drawer(page).getByRole('button', { name: 'Undo' }).click()
  await question(page).getByRole('checkbox', { name: 'All files' }).check()
  await sayYes(page)
}

test("an agent's diff is shown as text, and is undone, applied again and settled where it conflicts", async () => {
  const { call, cwd, cart, page, errors, work, file, stands } = await setUp()
  writeFileSync(join(cwd, 'draft'), `${MARKUP}\n\u202eevil\n`)
  const command =
    'sed -i.old s/two/TWO/ cart.ts; rm *.old; cp draft "<i>.html"; printf "\\0\\1" > logo.bin; seq 100000 > long'
  const agent_id = await work('Edit', command)
  await stands('In your folder')
  await drawer(page).getByText('4 files').waitFor()
  await drawer(page).getByText('+100,003 −1').waitFor()
  const rows = (name) => file(name).locator('.patch > div')
  await expect
    .poll(() => rows('cart.ts').allTextContents())
    .toEqual(['@@ -1,3 +1,3 @@', '11one', '2−two', '2+TWO', '33three'])
  await expect.poll(() => file('<i>.html').locator('.added samp').allTextContents()).toEqual([MARKUP, '<U+202E>evil'])
  expect(await drawer(page).locator('img, script, summary i').count()).toBe(0)
  await file('logo.bin').locator('summary').click()
  await file('logo.bin').getByText('A binary file has no lines').waitFor()
  expect(await rows('long').count()).toBe(0)
  await file('long').locator('summary').click()
  await expect.poll(() => rows('long').count()).toBe(300)
  await file('long').getByRole('button', { name: 'Show more' }).click()
  await expect.poll(() => rows('long').count()).toBe(1200)

  await drawer(page).getByRole('button', { name: 'Undo' }).click()
  await question(page).getByText(cwd).waitFor()
  await page.keyboard.press('Escape')
  await expect.poll(() => focused(page)).toMatch(/^Undo/)
  expect(readFileSync(cart, 'utf8')).toContain('TWO')
  await undoAll(page)
  await stands('Undone')
  expect([readFileSync(cart, 'utf8'), existsSync(join(cwd, 'long'))]).toEqual(['one\ntwo\nthree\n', false])
  await expect.poll(() => focused(page)).toBe('Changes')

  // As from a tab that lags behind.
  const token = await page.evaluate('Object.values(localStorage)[0]')
  const second = await fetch(new URL(`api/agents/${agent_id}/land`, page.url()), {
    method: 'POST',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: JSON.stringify({ run: 1, landing: 'undo' }),
  })
  expect([second.status, existsSync(join(cwd, 'long'))]).toEqual([409, false])

  writeFileSync(cart, 'one\nmine\nthree\n')
  await confirm(page, 'Apply')
  expect(await drawer(page).getByRole('alert').textContent()).toMatch(/^Nothing was changed: 1 file has .*cart\.ts/)
  expect(existsSync(join(cwd, 'long'))).toBe(false)
  await confirm(page, 'Write conflict markers')
  await stands('Merged with markers')
  await drawer(page).getByText('Check what was in conflict').waitFor()
  expect(readFileSync(cart, 'utf8')).toMatch(/<{7}.*mine.*TWO/s)

  await drawer(page).getByRole('button', { name: 'Undo' }).click()
  await call('dsh_undo', { agent_id, all: true, on_conflict: 'replace' })
  await question(page).getByText('There is nothing left to confirm.').waitFor()

  // What was said of the page's own merge is not said of a later one.
  writeFileSync(cart, 'one\nmine again\nthree\n')
  await call('dsh_apply', { agent_id, on_conflict: 'markers' })
  await stands('Merged with markers')
  expect(await drawer(page).getByText('Check what was in conflict').count()).toBe(0)
  expect(errors).toEqual([])
})

test('work that waits in a copy is applied, and each run has its own changes', async () => {
  const { call, cwd, cart, page, work, file, stands } = await setUp(() => writeFileSync(cart, 'mine\n'))
  const agent_id = await work('Isolated', 'echo theirs > cart.ts; echo new > added.ts; false', {
    workspace: 'isolated',
  })
  await stands('In conflict, not merged')
  await file('added.ts').getByText('new').last().waitFor()
  await drawer(page).getByText('exit 1').waitFor()
  await drawer(page).getByRole('heading', { name: 'Conflicts' }).waitFor()
  await confirm(page, 'Apply')
  await confirm(page, 'Keep my version')
  await stands('Not all in your folder')
  await file('cart.ts').getByText('left out').waitFor()
  expect(await drawer(page).getByRole('alert').textContent()).toMatch(/^Left as they were.*cart\.ts$/)
  expect(await drawer(page).getByRole('heading', { name: 'Conflicts' }).count()).toBe(0)
  expect([cart, join(cwd, 'added.ts')].map((path) => readFileSync(path, 'utf8'))).toEqual(['mine\n', 'new\n'])

  await call('dsh_followup', { agent_id, task: 'echo more > second.ts' })
  await file('second.ts').waitFor()
  expect(await file('added.ts').count()).toBe(0)
  await confirm(page, 'Apply the changes of run 2')
  await stands('In your folder')
  await drawer(page).getByRole('combobox').selectOption('Run 1 of 2')
  await file('added.ts').waitFor()
  await confirm(page, 'Undo the changes of run 1')
  await stands('Undone')
  expect(['added.ts', 'second.ts'].map((name) => existsSync(join(cwd, name)))).toEqual([false, true])
})

test("an undo takes the ticked files, leaves what may be the user's, and first names what it cannot bring back", async () => {
  const write = (file_path) => ({ tool: 'write', args: { file_path, content: 'agent' } })
  const steps = [
    write('sure.ts'),
    write('spared.ts'),
    bash('echo a > unsure.ts; echo b > ticked.ts; rm -r node_modules'),
  ]
  const { run, folder, daemon } = await serveAgents(({ step }) => steps[step] ?? 'Done.')
  const cwd = writeFiles(folder(), { '.gitignore': 'node_modules/\n', 'node_modules/dep/index.js': '42' })
  await run('Work', { cwd })
  const page = await newPage()
  await openDashboard(page, daemon)
  await card(page, 'Agents').getByRole('button', { name: 'Work' }).click()
  await drawer(page).getByRole('button', { name: 'Undo' }).click()
  const box = (name) => question(page).getByRole('checkbox', { name: new RegExp(`^${name}`) })
  const names = ['sure.ts', 'spared.ts', 'unsure.ts', 'ticked.ts']
  expect(await Promise.all(names.map((name) => box(name).isChecked()))).toEqual([true, true, false, false])
  await question(page).getByText('may be your own work').waitFor()
  expect(await question(page).locator('.banner').textContent()).toMatch(/cannot bring these back.*node_modules/)

  await box('sure.ts').uncheck()
  await box('spared.ts').uncheck()
  await question(page).getByRole('button', { name: /^Yes/, disabled: true }).waitFor()
  await box('sure.ts').check()
  await box('ticked.ts').check()
  await sayYes(page)
  await drawer(page).getByText('Partly undone', { exact: true }).waitFor()
  expect(names.filter((name) => existsSync(join(cwd, name)))).toEqual(['spared.ts', 'unsure.ts'])
  await expect
    .poll(() => drawer(page).locator('summary', { hasText: 'undone' }).locator('bdi').allTextContents())
    .toEqual(['sure.ts', 'ticked.ts'])
})

test('a choice never overwrites a file that came into conflict after the list was shown', async () => {
  const { cwd, cart, page, work, stands } = await setUp()
  const notes = join(cwd, 'notes.md')
  await work('Two files', 'echo theirs > cart.ts; echo theirs > notes.md')
  const listed = () => drawer(page).locator('.names').textContent()
  writeFileSync(cart, 'mine\n')
  await undoAll(page)
  expect(await listed()).toBe('cart.ts')

  writeFileSync(notes, 'precious\n')
  await confirm(page, 'Overwrite my version')
  expect([cart, notes].map((path) => readFileSync(path, 'utf8'))).toEqual(['mine\n', 'precious\n'])
  expect(await listed()).toBe('cart.ts\nnotes.md')
  await confirm(page, 'Overwrite my version')
  await stands('Undone')
  expect([readFileSync(cart, 'utf8'), existsSync(notes)]).toEqual(['one\ntwo\nthree\n', false])
})

test('each file shows its own lines, whatever its name, and a change of line ends can be seen', async () => {
  const { cwd, page, work } = await setUp()
  writeFileSync(join(cwd, 'dos'), 'a\r\n')
  const command = `rm cart.ts; mkdir cart.ts; echo in > cart.ts/in; echo a > dos; echo named > ${OWNER_PASSWORD} # \u202e`
  await work('Odd', command)
  await drawer(page).getByText('deleted').click()
  const files = () =>
    drawer(page)
      .locator('details')
      .evaluateAll((all) =>
        all.map((one) => [...one.querySelectorAll('summary bdi, :not(.hunk) > samp')].map((part) => part.textContent)),
      )
  await expect
    .poll(async () => Object.fromEntries(untagged(await files()).map(([name, ...lines]) => [name, lines])))
    .toEqual({ 'cart.ts': ['one', 'two', 'three'], 'cart.ts/in': ['in'], dos: ['a<U+000D>', 'a'], [MASK]: ['named'] })
  expect(untagged(await drawer(page).getByRole('list', { name: 'Commands' }).textContent())).toContain(
    `${MASK} # <U+202E>`,
  )
})

test('a file whose lines all end in a carriage return shows none', () => {
  const lines = linesOf('@@ -1,2 +1,2 @@\n-a\r\n+b\r\n last\n\\ No newline\n')
  expect(lines.slice(1).map(({ text }) => text)).toEqual(['a', 'b', 'last', ''])
})

test('lines that look like headers are lines, and a patch may end anywhere', () => {
  const head = 'diff --git a/x b/x\n--- a/x\n+++ b/x\n'
  expect(linesOf(`${head}@@ -1 +0,0 @@\n--- sql\n\\ No newline\n${head}@@ -0,0 +7,9 @@\n+++ i\n+cu`)).toEqual([
    { kind: 'hunk', text: '@@ -1 +0,0 @@' },
    { kind: 'removed', text: '-- sql', before: 1 },
    { kind: 'no_newline', text: '' },
    { kind: 'hunk', text: '@@ -0,0 +7,9 @@' },
    { kind: 'added', text: '++ i', after: 7 },
    { kind: 'added', text: 'cu', after: 8 },
  ])
})
