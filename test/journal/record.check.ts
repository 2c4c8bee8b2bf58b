// Has this checkout's daemon write a state folder with one of everything, for upgrade.test.ts. See docs/development.md.
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { editConfig, editRoutes } from '../../src/config/edit-settings.ts'
import { MIGRATIONS } from '../../src/journal/migrations.ts'
import { clientOf, register, send } from '../access/support.ts'
import { codexConfig, codexEnv, writeCodexConfig } from '../kit/codex/launch.ts'
import { serveAgents } from '../support/agents.ts'
import { read, result, sessionOn } from '../support/asker.ts'
import { chatWith } from '../support/brain.ts'
import { eventually, mockCodexModel, openThread, startAppServer } from '../support/codex.ts'
import { BINDING_KEY, OWNER_PASSWORD, STATIC_TOKEN, tempFolder } from '../support/daemon.ts'

const PUBLIC_URL = 'https://fusion.example'

/** Codex delegates a task, and Esc stops its turn before the agent ends. */
async function holdCompletion(agents, finish) {
  const [model, cwd] = [await mockCodexModel(), tempFolder()]
  const env = codexEnv(tempFolder(), model.url)
  writeCodexConfig(env, agents.home, codexConfig(model.url, cwd))
  const thread = await openThread(await startAppServer(env), model, { cwd })
  model.steps.push({ tool: 'dsh_start', args: { task: 'Count the files.', name: 'counter', cwd } })
  const thinking = model.stall()
  const turn = await thread.prompt()
  await thinking.reached
  await thread.esc(turn)
  finish('There are three files.')
  await eventually(() => agents.daemon.output()).toContain('completion held')
  return { threadId: thread.id, agentId: (await agents.call('dsh_list')).agents[0].agent_id }
}

async function logIn({ url }) {
  const via = (address, init) => send(String(address).replace(PUBLIC_URL, url), init)
  const { client_id } = await register(url)
  const { access_token, refresh_token } = await clientOf(PUBLIC_URL, client_id, { via }).login()
  return { client_id, access_token, refresh_token }
}

async function pair(daemon) {
  const { code } = await daemon.control('POST', '/v1/wake/code')
  const body = JSON.stringify({ code: code.slice(code.indexOf('-') + 1) })
  const headers = { 'content-type': 'application/json' }
  return (await (await send(`${daemon.controlUrl}/wake/pair`, { method: 'POST', headers, body })).json()).token
}

/** One step is decided, and the chat has the first page of the next. The daemon stops before its caller does. */
async function stopInMidDelivery(daemon) {
  const [session, chat] = [sessionOn(daemon), chatWith(daemon, { chat: 'the chat' })]
  const first = session.ask()
  await first.queued
  const whole = await chat.wait()
  const decision = read('notes.txt')
  const submitted = chat.submit(whole.header.nonce, decision)
  await first.outcome
  const text = Array.from({ length: 200 }, (_, line) => `${line}: a line of the notes`).join('\n')
  const images = [{ mimeType: 'image/png', data: btoa('a picture') }]
  session.entries.push({ ...result(text), images })
  const leaving = new AbortController()
  const second = session.ask({}, leaving.signal)
  const begun = await submitted
  expect(begun.header).toMatchObject({ outcome: 'accepted', status: 'more' })
  const [{ id }] = await daemon.control('GET', '/v1/requests')
  await daemon.stop()
  leaving.abort()
  await second.outcome
  const replies = [whole, begun].map(({ header, body }) => ({ header, body }))
  return { id, chat: 'the chat', replies, decision, result: { text, images } }
}

test('record a fixture', async () => {
  const home = tempFolder()
  const secrets = { ownerPassword: OWNER_PASSWORD, staticToken: STATIC_TOKEN }
  const settings = { port: 0, controlPort: 0, notifications: false, publicUrl: PUBLIC_URL }
  await editConfig(home, (config) => Object.assign(config, secrets, settings))
  await editRoutes(home, ([route]) => Object.assign(route, { bindingKey: BINDING_KEY, pageBytes: 2500 }))
  const answer = Promise.withResolvers()
  const agents = await serveAgents(() => answer.promise, { home })
  const held = {
    completion: await holdCompletion(agents, answer.resolve),
    grant: await logIn(agents.daemon),
    pairing: await pair(agents.daemon),
    claim: await stopInMidDelivery(agents.daemon),
    stoppedAt: Date.now(),
  }

  const journal = readFileSync(join(home, 'journal.sqlite'), 'latin1')
  for (const path of [process.cwd(), homedir()]) expect(journal).not.toContain(path)
  const folder = join(import.meta.dirname, 'fixtures', `format-${MIGRATIONS.length}`)
  // A fixture that exists is never recorded again.
  mkdirSync(folder)
  for (const name of ['journal.sqlite', 'config.json', 'model-bindings.json']) {
    copyFileSync(join(home, name), join(folder, name))
  }
  writeFileSync(join(folder, 'clients.json'), `${JSON.stringify(held, null, 2)}\n`)
})
