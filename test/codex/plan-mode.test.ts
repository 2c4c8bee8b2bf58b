import { expect, test } from 'vitest'
import { serveCodex } from '../support/codex.ts'

test('in Plan mode an agent only reads, and afterwards it may write', async () => {
  const { server, model, cwd, start } = await serveCodex()
  const threadId = await server.client.startThread({ cwd })
  const reply = async (mode, step) => {
    model.steps.push(step)
    const collaborationMode = { mode, settings: { model: 'mock' } }
    await (await server.client.prompt(threadId, 'Go on.', { collaborationMode })).ended
    return model.lastReply()
  }
  expect(await reply('plan', start('alpha'))).toContain('"permission":"read-only"')
  const writer = { tool: 'dsh_start', args: { task: 'beta', cwd, permission: 'workspace-write' } }
  expect(await reply('plan', writer)).toContain('In Plan mode an agent may only read')
  expect(await reply('default', start('gamma'))).toContain('"permission":"workspace-write"')
})
