import { expect, test } from 'vitest'
import { serveAgents } from '../support/agents.ts'

test('every tool takes null and empty values as not given, and numbers in strings', async () => {
  const { call, client, folder } = await serveAgents(() => 'Done.')
  const { tools } = await client.listTools()
  const schemas = Object.fromEntries(tools.map(({ name, inputSchema }) => [name, inputSchema]))
  expect(schemas.dsh_wait).toMatchObject({
    properties: { seconds: { type: 'number', maximum: 86_400 } },
    additionalProperties: false,
  })
  expect(schemas.dsh_send.required).toEqual(['agent_id', 'task'])

  for (const blank of [null, '', ' ']) {
    const filled = (name, args) => {
      const blanks = [...Object.keys(schemas[name].properties), 'unknown'].map((key) => [key, blank])
      return call(name, { ...Object.fromEntries(blanks), ...args })
    }
    const { agent_id, ...started } = await filled('dsh_start', { task: '[1, 2]', cwd: folder() })
    expect(started).toMatchObject({ name: '[1, 2]', model: 'deepseek-v4-flash', permission: 'workspace-write' })
    expect(await filled('dsh_wait', { agent_id })).toMatchObject({ answer: 'Done.' })
    expect(await filled('dsh_send', { agent_id, task: 'More' })).toMatchObject({ run: 2 })
    expect(await call('dsh_wait', { agent_id, seconds: '100', run: '2' })).toMatchObject({ run: 2, answer: 'Done.' })
    expect((await filled('dsh_events', { agent_id, limit: '1' })).events).toHaveLength(1)
    expect((await filled('dsh_list')).agents[0]).toMatchObject({ agent_id })
    for (const name of ['dsh_status', 'dsh_interrupt', 'dsh_release', 'dsh_close']) {
      expect(await filled(name, { agent_id })).toMatchObject({ agent_id })
    }
    await expect(filled('dsh_start', { cwd: folder() })).rejects.toThrow(/task/)
    await expect(filled('dsh_close')).rejects.toThrow(/agent_id/)
  }

  expect(await call('dsh_list', null)).toMatchObject({ total: 3 })
  expect((await call('dsh_list', '{"limit":"1","name":null}')).agents).toHaveLength(1)
  await expect(call('dsh_list', { limit: 'many' })).rejects.toThrow(/limit/)
})
