// Today's built daemon on what 0.1.0 stored. It imports nothing from src, and calls only as 0.1.0's clients do.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Decoder } from '../../src/scripted-brain/decoder.ts'
import { connectAgents, guardedFolder, serveAgents } from '../support/agents.ts'
import { final } from '../support/asker.ts'
import { chatWith } from '../support/brain.ts'
import { cli, serve } from '../support/daemon.ts'
import { BACK_THEN, clients, copyOfFormat1, refresh } from './fixture.ts'

const upgraded = (home = copyOfFormat1()) => serve(home, { env: BACK_THEN })
const printed = async ({ home }, ...args) => JSON.parse((await cli(home, [...args, '--json'])).stdout)
const bearer = (token) => ({ headers: { authorization: `Bearer ${token}` } })

test('a chat in mid-delivery goes on with its cursor and keeps its claim, and its decision reaches the DSH that waits', async () => {
  const { id, chat: hint, replies, decision, result } = clients.claim
  const daemon = await upgraded()
  const events = await fetch(`${daemon.controlUrl}/v1/requests/${id}/events`, bearer(daemon.controlToken))
  const reader = new Decoder()
  reader.addPage(replies[0].header, replies[0].body, [])
  reader.noteDecision(reader.complete(), decision)
  reader.addPage(replies[1].header, replies[1].body, [])

  const chat = chatWith(daemon, { chat: hint })
  let { header } = replies[1]
  // The pages of another version are cut elsewhere, so the request begins again.
  for (const page of ['1/4', '2/4', '3/4', '4/4']) {
    const reply = await chat.wait(header.cursor)
    header = reply.header
    expect(header.page).toBe(page)
    reader.addPage(header, reply.body, reply.images)
  }
  expect(reader.complete()).toMatchObject({
    full: true,
    system: 'You are a coding agent.',
    entries: [{ text: 'Fix the bug.' }, { name: 'read', text: '{"path":"notes.txt"}' }, { ...result, answers: 2 }],
  })

  const wrong = { kind: 'action_proposal', actions: [{ name: 'read', arguments: {} }] }
  expect((await chat.submit(header.nonce, wrong)).header.outcome).toBe('invalid')
  // Its reply waits for the next request, which does not come.
  chat.submit(header.nonce, final('Fixed.')).catch(() => {})
  const outcome = JSON.parse((await events.text()).trim().split('\n').at(-1))
  expect(outcome).toMatchObject({ type: 'decided', decision: { kind: 'final', text: 'Fixed.' } })
  expect(await printed(daemon, 'requests', 'list')).toMatchObject([
    { id, state: 'decided', attempts: 1 },
    { state: 'decided', kind: 'action_proposal' },
  ])
})

test('a connector goes on with its access token, and refreshes it', async () => {
  const daemon = await upgraded()
  const answerTo = async (token) => (await chatWith(daemon, { token, bindingKey: 'none' }).wait()).header
  await expect(answerTo('another token')).rejects.toThrow()
  expect(await answerTo(clients.grant.access_token)).toEqual({ error: 'wrong_key' })
  const { access_token } = await (await refresh(daemon)).json()
  expect(await answerTo(access_token)).toEqual({ error: 'wrong_key' })
  expect(await printed(daemon, 'auth', 'list')).toMatchObject([{ clientName: 'ChatGPT', usable: true }])
  // A signing key that did not open would be replaced, with only the log to say so.
  expect(daemon.output()).not.toContain('damaged')
})

test('a browser stays paired', async () => {
  const daemon = await upgraded()
  const live = async () => (await fetch(`${daemon.controlUrl}/wake/live`, bearer(clients.pairing))).status
  expect(await live()).toBe(200)
  await cli(daemon.home, ['browser', '--unpair'])
  expect(await live()).toBe(401)
})

test('a held completion goes out with the next call of its thread, and only then', async () => {
  const { client } = await connectAgents(await upgraded())
  const callFrom = async (threadId, callId) =>
    JSON.stringify(await client.callTool({ name: 'dsh_list', arguments: {}, _meta: { threadId, callId } }))
  expect(await callFrom('another thread', 'call_1')).not.toContain('dsh_completion')
  expect(await callFrom(clients.completion.threadId, 'call_2')).toMatch(/dsh_completion.*There are three files\./)
  expect(await callFrom(clients.completion.threadId, 'call_3')).not.toContain('dsh_completion')
})

test('an agent keeps its result and its steps, and resumes its conversation', async () => {
  const agent_id = clients.completion.agentId
  const cwd = guardedFolder()
  const followUp = async ({ call }, task) => {
    await call('dsh_followup', { agent_id, task })
    return call('dsh_wait', { agent_id })
  }
  // DSH's files are no part of the fixture, so another copy has DSH save a conversation under the agent's session id.
  const scratch = copyOfFormat1({ cwd, sql: 'UPDATE agents SET saved_run = 0' })
  const agents = await serveAgents(({ task }) => `Did: ${task}`, { home: scratch, env: BACK_THEN })
  await followUp(agents, 'Remember this.')
  await agents.daemon.stop()

  const daemon = await serve(copyOfFormat1({ cwd }), { env: agents.env })
  const kept = await printed(daemon, 'agents', 'result', agent_id)
  expect(kept).toMatchObject({ name: 'counter', run: 1, status: 'completed', answer: 'There are three files.' })
  expect((await cli(daemon.home, ['agents', 'events', agent_id])).stdout).toContain('Count the files.')
  expect(await followUp(await connectAgents(daemon), 'Go on.')).toMatchObject({ run: 2, answer: 'Did: Go on.' })
  expect(JSON.stringify(agents.model.calls.at(-1).messages)).toContain('Remember this.')
})

test('the settings apply, and their files stay as they were', async () => {
  const home = copyOfFormat1()
  const files = () => ['config.json', 'model-bindings.json'].map((name) => readFileSync(join(home, name), 'utf8'))
  const before = files()
  expect(await printed(await upgraded(home), 'status')).toMatchObject({
    publicUrl: 'https://fusion.example',
    routes: [
      { id: 'chatgpt/high', brains: [{ decisions: 1, contextUsed: expect.toSatisfy((tokens) => tokens > 500) }] },
    ],
    totals: { calls: 1, decisions: 1, pages: 0, steps: 1, requests: 2 },
    problems: [],
  })
  expect(files()).toEqual(before)
})
