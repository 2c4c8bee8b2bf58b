import https from 'node:https'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { editConfig } from '../../src/config/edit-settings.ts'
import { certificate, clientOf, documentHost, forwardTo, listen } from '../access/support.ts'
import { newUser, systemdTest } from '../setup/user.ts'
import { serveAgents } from '../support/agents.ts'
import { cli, makeHome, serve, tempFolder } from '../support/daemon.ts'
import { FAR, OFFLINE, startProxy } from '../support/proxy.ts'

async function farDocuments() {
  const tls = certificate(FAR)
  const documents = await documentHost(tls, undefined, FAR)
  const config = { oauth: { metadataOrigins: [documents.origin] } }
  return { documents, config, env: { ...OFFLINE, NODE_EXTRA_CA_CERTS: tls.file }, proxy: await startProxy() }
}

test.each([
  ['HTTPS_PROXY', (url) => ({ HTTPS_PROXY: url }), 1],
  ['https_proxy', (url) => ({ https_proxy: url }), 1],
  ['a bare host and port, beside an empty twin', (url) => ({ HTTPS_PROXY: new URL(url).host, https_proxy: '' }), 1],
  ['NO_PROXY', (url) => ({ https_proxy: url, NO_PROXY: `other.test, ${FAR}` }), 0],
  ['no_proxy', (url) => ({ HTTPS_PROXY: url, no_proxy: '.test' }), 0],
])("the fetch of a client's document honours %s", async (_name, variables, calls) => {
  const { documents, config, env, proxy } = await farDocuments()
  const daemon = await serve(makeHome({ config }), { env: { ...env, ...variables(proxy.url) } })
  expect(await clientOf(daemon.url, documents.clientId).login()).toHaveProperty('access_token')
  expect(proxy.seen).toHaveLength(calls)
})

systemdTest('so does the daemon of the login service, with the variables of the shell that installed it', async () => {
  const { documents, config, env, proxy } = await farDocuments()
  const user = newUser({ dsh: false, config })
  expect((await user.cli(['service', 'install'], { https_proxy: proxy.url })).code).toBe(0)
  expect((await user.node([join(user.home, 'service.mjs'), 'start'], env)).code).toBe(0)
  expect((await clientOf(user.daemon().url, documents.clientId).begin()).status).toBe(200)
  expect(proxy.seen).toEqual([new URL(documents.origin).host])
})

test('every call of the doctor to the public address takes the proxy, and a mistyped one is named', async () => {
  const [tls, proxy, daemon] = [certificate(FAR), await startProxy(), await serve()]
  const tunnel = https.createServer(
    tls,
    forwardTo(() => daemon.port),
  )
  let connections = 0
  tunnel.on('connection', () => connections++)
  const host = `${FAR}:${await listen(tunnel)}`
  await editConfig(daemon.home, (config) => void Object.assign(config, { publicUrl: `https://${host}` }))
  const doctor = async (https_proxy) => {
    const homes = { DSH_HOME: tempFolder(), CODEX_HOME: tempFolder(), HOME: tempFolder() }
    const env = { ...OFFLINE, ...homes, NODE_EXTRA_CA_CERTS: tls.file, https_proxy }
    return (await cli(daemon.home, ['doctor', '--login'], { env })).stdout
  }
  expect(await doctor(proxy.url)).toMatch(/serves OAuth discovery[\s\S]*Logged in at https:/)
  expect(proxy.seen).toEqual(Array(connections).fill(host))

  const mistyped = await doctor('htp://me:hunter2@127.0.0.1')
  expect(mistyped).toContain('HTTPS_PROXY must be an address')
  expect(mistyped).not.toContain('hunter2')
})

test("an agent's calls to its model take the proxy", async () => {
  const [tls, proxy] = [certificate(FAR), await startProxy()]
  const api = https.createServer(
    tls,
    forwardTo(() => new URL(agents.model.rows[0].config.baseURL).port),
  )
  const host = `${FAR}:${await listen(api)}`
  const env = { ...OFFLINE, NODE_EXTRA_CA_CERTS: tls.file, https_proxy: proxy.url }
  const rows = [{ id: 'llm-deepseek', config: { baseURL: `https://${host}` } }]
  const agents = await serveAgents(() => 'Done.', { env, rows })
  expect(await agents.run('alpha')).toMatchObject({ answer: 'Done.' })
  expect(proxy.seen).toContain(host)
})
