import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { isolateDsh } from '../kit/dsh/launch.ts'
import { serveAgents } from '../support/agents.ts'

test("DSH boots without its adapter for other makers, and an agent can use one's provider as soon as it is set up", async () => {
  const held = Promise.withResolvers()
  const agents = await serveAgents(({ task }) => (task === 'Hold' ? held.promise : 'Done.'))
  const { env, model, home } = agents
  // The tests' usual home has the adapter switched off.
  isolateDsh(env.HOME, model.rows)
  const hostPid = async () => (await agents.daemon.control('GET', '/v1/status')).agents.hostPid
  const bootRows = () => JSON.parse(readFileSync(join(home, 'agents/host/dsh-fusion-agents.patch.yml'), 'utf8'))
  const viaAcme = () => agents.run('Go', { provider: 'acme' })

  const { agent_id } = await agents.call('dsh_start', { task: 'Hold', cwd: agents.folder() })
  const busy = await hostPid()
  expect(bootRows()).toContainEqual({ id: 'llm-pi-ai', disabled: true })
  await expect.poll(() => model.calls.length).toBe(1)

  const { baseURL } = model.rows[0].config
  const acme = { api: 'openai-completions', baseURL, apiKeyEnv: 'DEEPSEEK_API_KEY', models: [{ id: 'acme-large' }] }
  writeFileSync(join(env.DSH_HOME, 'settings.yaml'), JSON.stringify({ 'llm-pi-ai': { providers: { acme } } }))
  // DSH notices a saved file a moment later.
  await expect.poll(() => viaAcme().catch(String)).toMatchObject({ answer: 'Done.' })
  expect([model.calls.at(-1).body.model, await hostPid()]).toEqual(['acme-large', busy])

  held.resolve('Done.')
  await agents.call('dsh_wait', { agent_id })
  expect(await viaAcme()).toMatchObject({ answer: 'Done.' })
  expect(await hostPid()).not.toBe(busy)
  expect(bootRows()).not.toContainEqual({ id: 'llm-pi-ai', disabled: true })
})
