// What real clients, proxies and fingers do to the public listener.
import { generateKeyPairSync, randomUUID, sign } from 'node:crypto'
import http from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { agentsToken } from '../../src/contract/agents.ts'
import { newPage } from '../support/browser.ts'
import { makeHome, OWNER_PASSWORD, STATIC_TOKEN, serve } from '../support/daemon.ts'
import { certificate, clientOf, daemonHere, documentHost, forwardTo, listen, mcp, newClient, send } from './support.ts'

test('both MCP endpoints answer in JSON a client that takes no event stream', async () => {
  const { url, home, address } = await daemonHere()
  const agents = (_url, init) => send(`http://127.0.0.1:${address.controlPort}/agents-mcp`, init)
  for (const accept of ['application/json', 'Application/JSON; q=0.9', 'application/*', '*/*', '']) {
    for (const [token, via] of [[STATIC_TOKEN], [agentsToken(home), agents]]) {
      const reply = await mcp(url, token, { headers: { accept }, via })
      expect([reply.status, reply.headers.get('content-type')], accept).toEqual([200, 'application/json'])
      expect((await reply.json()).result.tools).not.toEqual([])
    }
  }
})

test("where the proxy names no address, a stranger's calls stop neither a refresh nor a login", async () => {
  const { url } = await daemonHere()
  const [stranger, owner] = [await newClient(url), await newClient(url)]
  const tokens = await owner.login()
  const long = stranger.authorizeUrl({ state: 'x'.repeat(15_000) })
  while ((await send(long)).status === 303);
  const discovery = () => send(`${url}/.well-known/oauth-authorization-server`)
  for (const _ of Array(13)) {
    await Promise.all(Array.from({ length: 50 }, () => Promise.all([stranger.refresh('junk'), discovery()])))
  }
  expect((await discovery()).status).toBe(200)
  expect((await owner.refresh(tokens.refresh_token)).status).toBe(200)
  expect((await owner.login()).status).toBe(200)
  const refused = await send(long, { headers: { 'sec-fetch-dest': 'document' } })
  expect([refused.status, await refused.text()]).toEqual([429, expect.stringContaining('<p>Try again in')])
})

describe('a metadata document', () => {
  async function published(fields) {
    const tls = certificate()
    const documents = await documentHost(tls)
    const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 })
    Object.assign(documents, { fields, keys: [publicKey.export({ format: 'jwk' })] })
    const config = { oauth: { metadataOrigins: [documents.origin] } }
    const { url } = await serve(makeHome({ config }), { env: { NODE_EXTRA_CA_CERTS: tls.file } })
    const signed = (key = privateKey) => {
      const claims = { iss: documents.clientId, sub: documents.clientId, aud: url, jti: randomUUID() }
      const text = [{ alg: 'RS256' }, { ...claims, exp: Math.floor(Date.now() / 1000) + 300 }]
        .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
        .join('.')
      return {
        client_assertion_type: 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer',
        client_assertion: `${text}.${sign('sha256', Buffer.from(text), key).toString('base64url')}`,
      }
    }
    return { url, documents, signed, client: clientOf(url, documents.clientId) }
  }

  test.each([[undefined], [['private_key_jwt']]])(
    'with only private_key_jwt logs in by signing (list: %j)',
    async (list) => {
      const { url, client, signed } = await published({ token_endpoint_auth_methods_supported: list })
      const once = signed()
      const tokens = await client.exchange(await client.code(), once)
      expect((await mcp(url, tokens.access_token)).status).toBe(200)
      const otherKey = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey
      for (const proof of [{}, once, signed(otherKey)]) {
        expect((await client.refresh(tokens.refresh_token, proof)).error).toBe('invalid_client')
      }
      expect((await client.refresh(tokens.refresh_token, { ...signed(), client_id: undefined })).status).toBe(200)
    },
  )

  test('that offers both may sign or not', async () => {
    const { client, signed } = await published({})
    expect((await client.refresh((await client.login()).refresh_token, signed())).status).toBe(200)
  })

  test('that cannot be used is refused with the reason', async () => {
    const { url, client, documents } = await published({ client_id: 'another' })
    expect((await client.begin()).text).toContain('client_id does not match')
    documents.fields = { token_endpoint_auth_methods_supported: undefined, jwks_uri: 'https://127.0.0.1:1/keys' }
    expect((await client.begin()).text).toContain('oauth.metadataOrigins')
    expect((await clientOf(url, 'unknown').begin()).text).toContain('not registered')
  })

  test("of a stranger's choosing is fetched only so often, and the owner's still is", async () => {
    const { url, client, documents, signed } = await published({ token_endpoint_auth_methods_supported: undefined })
    const tokens = await client.exchange(await client.code(), signed())
    documents.fetches = 0
    for (const _ of Array(13)) {
      await Promise.all(
        Array.from({ length: 50 }, () => clientOf(url, `${documents.origin}/${randomUUID()}`).refresh('junk')),
      )
    }
    expect(documents.fetches).toBeLessThanOrEqual(600)
    expect((await client.refresh(tokens.refresh_token, signed())).status).toBe(200)
  })
})

describe('the consent page', () => {
  /** A login in Chromium, up to the typed password. The app takes its code at once, but is slow to show its page. */
  async function typedIn({ headers = {}, ...browser } = {}) {
    const daemon = await daemonHere()
    const forward = forwardTo(() => daemon.address.port, {}, headers)
    const origin = `http://127.0.0.1:${await listen(http.createServer(forward))}`
    const exchanges = []
    const app = http.createServer(async (request, response) => {
      const code = new URL(request.url, origin).searchParams.get('code')
      if (code) exchanges.push(await client.exchange(code, { resource: undefined }))
      await sleep(600)
      response.setHeader('content-type', 'text/html').end('<h1>The app</h1>')
    })
    const callback = `http://127.0.0.1:${await listen(app)}/callback`
    const client = await newClient(origin, { redirect_uris: [callback] })
    const page = await newPage(browser)
    await page.goto(client.authorizeUrl({ resource: undefined }))
    await page.getByLabel('Owner password').fill(OWNER_PASSWORD)
    /** With the mouse, since Playwright's own click would wait for the navigation. */
    const press = async (name, ...pauses) => {
      const { x, y } = await page.getByRole('button', { name }).boundingBox()
      const clicks = [0, ...pauses].map((pause) => sleep(pause).then(() => page.mouse.click(x + 10, y + 10)))
      await Promise.all([...clicks, page.waitForURL(`${callback}?*`)])
    }
    return { daemon, page, press, exchanges }
  }

  test.each([120, 300])('takes a double click %i ms apart as one, and Back says that all is well', async (pause) => {
    const { daemon, page, press, exchanges } = await typedIn()
    await press('Allow', pause)
    expect(exchanges).toHaveLength(1)
    await page.goBack()
    expect(await page.getByRole('heading').innerText()).toBe('The app is connected')
    expect((await mcp(daemon.url, exchanges[0].access_token)).status).toBe(200)
  })

  test('takes a double click on Deny too', async () => {
    const { page, press } = await typedIn()
    await press('Deny', 200)
    await page.goBack()
    expect(await page.getByRole('heading').innerText()).toBe('You denied access')
  })

  test('works behind a proxy that sets Referrer-Policy: no-referrer', async () => {
    const { press, exchanges } = await typedIn({ headers: { 'referrer-policy': 'no-referrer' } })
    await press('Allow')
    expect(exchanges).toMatchObject([{ status: 200 }])
  })

  test('answers a form that comes twice, with one grant, and for the password only', async () => {
    const daemon = await daemonHere()
    const client = await newClient(daemon.url)
    const { address } = await client.begin()
    const allow = () => client.visit(address, { password: OWNER_PASSWORD })
    await allow()
    expect((await client.visit(address)).text).toContain('You allowed access')
    expect((await client.visit(address, { password: 'no' })).status).toBe(403)
    const tokens = await client.exchange((await allow()).left.searchParams.get('code'))
    expect(await allow()).toMatchObject({ status: 200, left: undefined, text: expect.stringContaining('is connected') })
    expect((await mcp(daemon.url, tokens.access_token)).status).toBe(200)
    expect(daemon.journal.all('SELECT id FROM oauth_grants')).toHaveLength(1)

    await client.revoke(tokens.refresh_token)
    expect(await allow()).toMatchObject({ left: undefined, text: expect.stringContaining('no longer open') })
  })
})
