import { expect, test } from 'vitest'
import { connectAgents } from '../support/agents.ts'
import { final, sessionOn, user } from '../support/asker.ts'
import { chatWith, startBrain } from '../support/brain.ts'
import { cli, serve } from '../support/daemon.ts'
import { BACK_THEN, clients, copyOfFormat1, refresh, withJournal } from './fixture.ts'

const BAD = { 'no JSON': '{"private words', 'JSON of another form': '["private words"]' }
const agent_id = clients.completion.agentId
const told = (column) => expect.stringMatching(new RegExp(`journal's ${column} is damaged.*left as it is`))

/** Serves the fixture with `value` all down each of `columns`, until `leftAlone` has checked that it is still there. */
async function damaged(value, columns, sql = '') {
  const pairs = columns.map((column) => column.split('.'))
  const updates = pairs.map(([table, column]) => `UPDATE ${table} SET ${column} = '${value}'`)
  const daemon = await serve(copyOfFormat1({ sql: [...updates, sql].join(';') }), { env: BACK_THEN })
  async function leftAlone() {
    await daemon.stop()
    expect(daemon.output()).not.toContain('private words')
    withJournal(daemon.home, (db) => {
      for (const [table, column] of pairs) {
        expect(db.prepare(`SELECT 1 FROM ${table} WHERE ${column} = ?`).get(value)).toBeDefined()
      }
    })
  }
  return { ...daemon, leftAlone }
}

test.for(Object.keys(BAD))(
  '%s in the rows of requests and agents is reported, and other work goes on',
  async (kind) => {
    const daemon = await damaged(
      BAD[kind],
      ['requests.probe', 'agent_runs.result', 'agent_events.event'],
      `DROP TRIGGER outcome_is_final; UPDATE requests SET outcome = '${BAD[kind]}' WHERE outcome IS NOT NULL;
     INSERT INTO agent_runs (agent_id, run) VALUES ('${agent_id}', 2); UPDATE agents SET run = 2;
     INSERT INTO agent_events (agent_id, run, at, event) VALUES ('${agent_id}', 2, 0, '${BAD[kind]}')`,
    )
    expect((await daemon.control('GET', '/v1/requests'))[1].failure.message).toEqual(told('requests.outcome'))
    startBrain(daemon, () => final())
    expect((await sessionOn(daemon, { session: 'another' }).ask().outcome).type).toBe('decided')

    const { call } = await connectAgents(daemon)
    expect(await call('dsh_wait', { agent_id, run: 1 })).toMatchObject({ status: 'error', error: told('agent_runs') })
    expect(await call('dsh_wait', { agent_id, run: 2 })).toMatchObject({ status: 'interrupted', crashed: true })
    expect((await cli(daemon.home, ['agents', 'events', agent_id])).stdout).toEqual(told('agent_events.event'))
    await daemon.leftAlone()
  },
)

test.for(['oauth_clients.metadata', 'oauth_tokens.payload'])(
  'a damaged %s fails a refresh, not the grant',
  async (column) => {
    const daemon = await damaged(BAD['no JSON'], [column, 'oauth_grants.client'])
    expect((await refresh(daemon)).status).toBe(500)
    await expect.poll(daemon.output).toEqual(told(column))
    expect(await daemon.control('GET', '/v1/grants')).toMatchObject([{ clientName: clients.grant.client_id }])
    await daemon.leftAlone()
  },
)

test('a damaged signing key is logged and kept, and stops neither logins nor uploads', async () => {
  const sql = `UPDATE access_values SET value = '{"kty":"RSA"}' WHERE name = 'signingKey'`
  const daemon = await damaged('', [], sql)
  expect((await refresh(daemon)).status).toBe(200)
  await expect.poll(daemon.output).toEqual(told('access_values.signingKey'))
  startBrain(daemon, () => final())
  expect((await sessionOn(daemon).ask().outcome).type).toBe('decided')
  await daemon.stop()
  const key = withJournal(daemon.home, (db) =>
    db.prepare("SELECT value FROM access_values WHERE name = 'signingKey'").get(),
  )
  expect(key.value).toBe('{"kty":"RSA"}')
})

test('a damaged label is named in the status, and the fix that it gives works', async () => {
  const daemon = await damaged(BAD['JSON of another form'], ['blocks.label'])
  const { id, chat, replies } = clients.claim
  expect((await chatWith(daemon, { chat }).wait(replies[1].header.cursor)).header.error).toBe('journal')
  expect((await daemon.control('GET', '/v1/status')).problems).toContainEqual(told('blocks.label'))
  await cli(daemon.home, ['requests', 'cancel', id])
  expect((await daemon.control('GET', `/v1/requests/${id}/events`)).failure.code).toBe('cancelled')
  await cli(daemon.home, ['requests', 'purge'])
  startBrain(daemon, () => final())
  expect((await sessionOn(daemon, { entries: [user('Fix the bug.')] }).ask().outcome).type).toBe('decided')
})
