import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { expect, onTestFinished, test } from 'vitest'
import { chatWaitOf, modelFor } from '../../src/agents/chatgpt.ts'
import { serveAgents } from '../support/agents.ts'
import { startBrain } from '../support/brain.ts'
import { BIN } from '../support/daemon.ts'
import { never } from '../support/deepseek.ts'

const NO_CHAT = /Waits for ChatGPT\. No chat serves route chatgpt\/high.*`dsh-fusion prompt chatgpt\/high`/

test('an agent on ChatGPT says everywhere that it waits for a chat, and works once one comes', async () => {
  const { call, folder, daemon, home, model } = await serveAgents(never)
  const cwd = folder()
  const { agent_id, ...started } = await call('dsh_start', { task: 'Write a file.', cwd, model: 'chatgpt' })
  expect(started).toMatchObject({ provider: 'fusion', model: 'chatgpt' })
  const status = () => call('dsh_status', { agent_id })
  await expect.poll(status).toMatchObject({ activity: expect.stringMatching(NO_CHAT), waiting: 'no_brain' })
  expect((await call('dsh_wait', { agent_id, seconds: 0 })).activity).toMatch(NO_CHAT)

  const progress = Promise.withResolvers()
  const result = call('dsh_wait', { agent_id }, { onprogress: ({ message }) => progress.resolve(message) })
  expect(await progress.promise).toMatch(NO_CHAT)
  const env = { ...process.env, DSH_FUSION_HOME: home }
  const command = spawn(process.execPath, [BIN, 'agents', 'wait', agent_id], { env })
  onTestFinished(() => void command.kill())
  expect(String(await once(command.stderr, 'data'))).toMatch(NO_CHAT)
  const printed = text(command.stdout)

  const whileThinking = []
  const released = Promise.withResolvers()
  const inSubagent = Promise.withResolvers()
  startBrain(daemon, async ({ entries }) => {
    const history = JSON.stringify(entries)
    if (history.includes('Delegate it.')) {
      const subagent = {
        name: 'subagent',
        arguments: { description: 'Look', prompt: 'Look around.', run_in_background: false },
      }
      return { kind: 'action_proposal', actions: [subagent] }
    }
    if (history.includes('Look around.')) {
      inSubagent.resolve()
      await released.promise
      return { kind: 'final', text: 'Too late.' }
    }
    whileThinking.push(await status())
    if (entries.some((entry) => entry.role === 'result')) return { kind: 'final', text: 'Written by ChatGPT.' }
    const write = { name: 'write', arguments: { file_path: 'a.txt', content: 'hello' } }
    return { kind: 'action_proposal', actions: [write] }
  })
  expect(await result).toMatchObject({ answer: 'Written by ChatGPT.', files_changed: ['a.txt'] })
  expect(await printed).toBe('Written by ChatGPT.\n')
  expect(whileThinking.at(-1)).toMatchObject({ status: 'running', activity: 'a.txt' })
  expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('hello')
  expect(model.calls).toEqual([])

  await call('dsh_followup', { agent_id, task: 'Delegate it.' })
  await inSubagent.promise
  onTestFinished(released.resolve)
  const { routes } = await daemon.control('GET', '/v1/status')
  await daemon.control('POST', `/v1/brains/${routes[0].brains[0].id}/retire`)
  await expect.poll(status).toMatchObject({ activity: expect.stringMatching(NO_CHAT) })
})

test.for([
  [{ model: 'ChatGPT' }, {}, ['fusion', 'chatgpt', null]],
  [{ model: 'chatgpt/low' }, {}, ['fusion', 'chatgpt', 'low']],
  [{ model: 'chatgpt', effort: 'low' }, {}, ['fusion', 'chatgpt', 'low']],
  [{}, { model: 'chatgpt' }, ['fusion', 'chatgpt', null]],
  [{ provider: 'fusion' }, { model: 'flash' }, ['fusion', null, null]],
  [{ provider: 'other', model: 'chatgpt' }, {}, ['other', 'chatgpt', null]],
  [{ model: 'flash' }, {}, ['deepseek', 'flash', null]],
])('the order %j with the defaults %j is for %j', ([order, config, [provider, model, effort]]) => {
  const routes = ['high', 'low'].map((name) => ({ id: `chatgpt/${name}`, modelId: 'chatgpt', reasoningEffort: name }))
  expect(modelFor(order, { provider: 'deepseek', ...config }, routes)).toEqual({ provider, model, effort })
})

test("a wait of an agent's subagent or review is the agent's, and another session's is not", () => {
  const waitOf = (session) => chatWaitOf([{ session, route: 'r', waiting: { reason: 'resting' } }], ['own', 'child'])
  expect(['child', 'own/review', 'other'].map((session) => waitOf(session)?.route)).toEqual(['r', 'r', undefined])
})
