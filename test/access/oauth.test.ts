import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { editConfig } from '../../src/config/edit-settings.ts'
import { PUBLIC_LIMITS } from '../../src/config/limits.ts'
import { OWNER_PASSWORD, STATIC_TOKEN } from '../support/daemon.ts'
import {
  browserOn,
  CHATGPT_REDIRECT,
  clientOf,
  daemonHere,
  freePort,
  mcp,
  newClient,
  register,
  send,
} from './support.ts'

async function loggedIn(config = {}) {
  const daemon = await daemonHere(config)
  const client = await newClient(daemon.url)
  const opens = async (token) => (await mcp(daemon.url, token)).status === 200
  return { daemon, client, opens, tokens: await client.login() }
}
const from = (index) => ({ 'x-forwarded-for': `203.0.113.9, 2001:db8::${index}` })

describe('a login', () => {
  test.each([undefined, 'brain', 'offline_access', 'made-up', 'openid brain offline_access'])(
    'works with the scope %s',
    async (scope) => {
      const { url } = await daemonHere()
      const client = await newClient(url, { scope })
      const back = await client.consent({ scope })
      expect(Object.fromEntries(back.searchParams)).toEqual({ code: expect.any(String), state: 'the-state', iss: url })
      const tokens = await client.exchange(back.searchParams.get('code'))
      expect(tokens.scope.split(' ')).toEqual(expect.arrayContaining(['brain', 'offline_access']))
      expect('id_token' in tokens).toBe(!!scope?.includes('openid'))
      const next = await client.refresh(tokens.refresh_token, { scope: scope ?? tokens.scope })
      expect((await mcp(url, next.access_token)).status).toBe(200)
    },
  )

  test('works with no resource, with the bare origin, and under the name localhost', async () => {
    const { url } = await daemonHere()
    const localhost = url.replace('127.0.0.1', 'localhost')
    const metadata = await (await send(`${localhost}/.well-known/oauth-protected-resource`)).json()
    expect(metadata.resource).toBe(`${localhost}/brain-mcp`)
    const client = await newClient(url)
    for (const resource of [undefined, `${url}/`, metadata.resource]) {
      const tokens = await client.exchange(await client.code({ resource }), { resource })
      expect((await mcp(url, tokens.access_token)).status).toBe(200)
    }
  })

  test('works when each call spells the resource in another way', async () => {
    const { url } = await daemonHere()
    const client = await newClient(url)
    const tokens = await client.exchange(await client.code({ resource: url }), { resource: `${url}/brain-mcp` })
    const next = await client.refresh(tokens.refresh_token, { resource: `${url}/brain-mcp/` })
    expect((await mcp(url, next.access_token)).status).toBe(200)
  })

  test('works for a client that registers blank fields, and flows that are not offered', async () => {
    const { url } = await daemonHere()
    const registered = await register(url, {
      client_name: null,
      client_uri: '',
      contacts: null,
      grant_types: ['authorization_code', 'refresh_token', 'urn:ietf:params:oauth:grant-type:jwt-bearer'],
      response_types: ['code', 'token'],
    })
    expect(registered).toMatchObject({ grant_types: ['authorization_code', 'refresh_token'], response_types: ['code'] })
    expect(await clientOf(url, registered.client_id).login()).toHaveProperty('refresh_token')
    expect((await register(url, { grant_types: ['client_credentials'], response_types: [] })).status).toBe(400)
  })

  test.each([undefined, 'https://box.example'])(
    'ends under the host name where it began, which has its cookies (public URL: %s)',
    async (publicUrl) => {
      const { url } = await daemonHere({ publicUrl })
      const client = await newClient(url.replace('127.0.0.1', 'localhost'))
      const back = await client.consent({ resource: undefined })
      expect([back.origin, back.searchParams.get('iss')]).toEqual(['https://chatgpt.com', publicUrl ?? url])
    },
  )

  test('asks the same browser for the password again', async () => {
    const { client } = await loggedIn()
    expect((await client.begin()).text).toContain('type="password"')
    expect((await client.begin({ prompt: 'none' })).left.searchParams.get('error')).toBe('login_required')
  })

  test('gives no code for a denial, a skipped form or a form from another browser', async () => {
    const daemon = await daemonHere()
    const client = await newClient(daemon.url)
    const { address } = await client.begin()
    expect((await browserOn(daemon.url)(address, { password: OWNER_PASSWORD })).status).toBe(400)
    const skipped = await client.visit(address.replace('consent', 'authorize'))
    expect(skipped.text).toContain('type="password"')
    const { left } = await client.visit(skipped.address, { decision: 'deny', password: OWNER_PASSWORD })
    expect(left.searchParams.get('error')).toBe('access_denied')
    expect(daemon.journal.all('SELECT * FROM oauth_grants')).toEqual([])
  })

  test("shows a client's name as text, in a page that cannot be framed", async () => {
    const { url } = await daemonHere()
    const page = await (await newClient(url, { client_name: '<img src=x>\u202e\u001b[2J' })).begin()
    expect(page.text).toContain('<bdi>&#60;img src=x&#62;[2J</bdi>')
    expect(page.text).toContain('Not verified')
    expect(page.headers.get('content-security-policy')).toContain("frame-ancestors 'none'")
  })

  test('takes a loopback callback on any port, and an address that the owner added until it is removed', async () => {
    const own = 'https://tool.example/callback'
    const { url, home } = await daemonHere({ oauth: { redirectUris: [own] } })
    const client = await newClient(url, { redirect_uris: [own, 'http://localhost/callback'] })
    expect((await client.consent({ redirect_uri: 'http://localhost:5555/callback' })).port).toBe('5555')
    expect((await client.consent()).origin).toBe('https://tool.example')
    await editConfig(home, (config) => void delete config.oauth)
    expect(await client.begin()).toMatchObject({ status: 400, left: undefined })
  })
})

describe('refused:', () => {
  test('no token, a wrong one, and a code or refresh token in place of one', async () => {
    const { daemon, client, tokens, opens } = await loggedIn()
    const bare = await mcp(daemon.url)
    expect(bare.status).toBe(401)
    expect(bare.headers.get('www-authenticate')).toBe(
      `Bearer resource_metadata="${daemon.url}/.well-known/oauth-protected-resource/brain-mcp", scope="brain"`,
    )
    for (const token of [
      'wrong',
      OWNER_PASSWORD,
      daemon.address.controlToken,
      tokens.refresh_token,
      await client.code(),
    ]) {
      expect(await opens(token)).toBe(false)
    }
    expect((await send(`${daemon.url}/brain-mcp?access_token=${tokens.access_token}`)).status).toBe(401)
    const headers = { authorization: `Bearer ${tokens.access_token}` }
    expect((await send(`http://127.0.0.1:${daemon.address.controlPort}/v1/grants`, { headers })).status).toBe(401)
  })

  test('an expired code, access token or refresh token', async () => {
    const { daemon, client, tokens, opens } = await loggedIn()
    const code = await client.code()
    daemon.skip(3500)
    expect((await client.exchange(code)).error).toBe('invalid_grant')
    expect(await opens(tokens.access_token)).toBe(true)
    daemon.skip(101)
    expect((await mcp(daemon.url, tokens.access_token)).headers.get('www-authenticate')).toContain('invalid_token')
    // Each refresh starts the thirty days again.
    let latest = tokens
    for (const _ of [1, 2]) {
      daemon.skip(29 * 86_400)
      latest = await client.refresh(latest.refresh_token)
      expect(await opens(latest.access_token)).toBe(true)
    }
    daemon.skip(31 * 86_400)
    expect((await client.refresh(latest.refresh_token)).error).toBe('invalid_grant')
    expect(await daemon.control('GET', '/v1/grants')).toEqual([])
  })

  test.each(['access_token', 'refresh_token'])('every token of a grant whose client revoked its %s', async (kind) => {
    const { daemon, client, tokens, opens } = await loggedIn()
    await (await newClient(daemon.url)).revoke(tokens[kind])
    expect(await opens(tokens.access_token)).toBe(true)
    expect((await client.revoke(tokens[kind])).status).toBe(200)
    expect(await opens(tokens.access_token)).toBe(false)
    expect((await client.refresh(tokens.refresh_token)).error).toBe('invalid_grant')
  })

  test('another audience', async () => {
    const { daemon, client, tokens, opens } = await loggedIn()
    const resource = 'https://other.example/brain-mcp'
    expect((await client.begin({ resource })).left.searchParams.get('error')).toBe('invalid_target')
    expect((await client.exchange(await client.code(), { resource })).error).toBe('invalid_target')
    expect((await client.refresh(tokens.refresh_token, { resource })).error).toBe('invalid_target')
    await editConfig(daemon.home, (config) => void Object.assign(config, { publicUrl: 'https://moved.example' }))
    expect(await opens(tokens.access_token)).toBe(false)
    expect((await client.refresh(tokens.refresh_token, { resource: undefined })).error).toBe('invalid_grant')
  })

  test('a reused code, which also ends what it gave', async () => {
    const { client, opens } = await loggedIn()
    const code = await client.code()
    const first = await client.exchange(code)
    expect(await opens(first.access_token)).toBe(true)
    expect((await client.exchange(code)).error).toBe('invalid_grant')
    expect(await opens(first.access_token)).toBe(false)
  })

  test('a late refresh replay, but not parallel refreshes', async () => {
    const { daemon, client, tokens, opens } = await loggedIn()
    const early = await Promise.all([1, 2, 3].map(() => client.refresh(tokens.refresh_token)))
    daemon.skip(76)
    const all = [...early, await client.refresh(tokens.refresh_token)]
    expect(new Set([tokens, ...all].map((each) => each.refresh_token)).size).toBe(5)
    for (const each of all) expect(await opens(each.access_token)).toBe(true)
    daemon.skip(45)
    expect((await client.refresh(tokens.refresh_token)).error).toBe('invalid_grant')
    for (const each of all) expect(await opens(each.access_token)).toBe(false)
    expect((await client.refresh(all[3].refresh_token)).error).toBe('invalid_grant')
  })

  test("a wrong verifier, no PKCE, plain PKCE, and another client's code", async () => {
    const { daemon, client } = await loggedIn()
    const code = await client.code()
    for (const code_verifier of ['x'.repeat(43), undefined]) {
      expect((await client.exchange(code, { code_verifier })).error).toBe('invalid_grant')
    }
    const other = await register(daemon.url)
    expect((await client.exchange(code, { client_id: other.client_id })).error).toBe('invalid_grant')
    for (const fields of [
      { code_challenge: undefined, code_challenge_method: undefined },
      { code_challenge_method: 'plain' },
    ]) {
      expect((await client.begin(fields)).left.searchParams.get('error')).toBe('invalid_request')
    }
  })

  test('a foreign redirect', async () => {
    const { daemon, client } = await loggedIn()
    for (const uri of [
      'https://evil.example/callback',
      'https://chatgpt.com.evil.example/connector_platform_oauth_redirect',
      'https://chatgpt.com@evil.example/connector/oauth/x',
      'https://chatgpt.com/connector/oauth/../../share/x',
      `${CHATGPT_REDIRECT}?next=https://evil.example`,
      'http://chatgpt.com/connector_platform_oauth_redirect',
      'http://127.0.0.1.evil.example/callback',
      'javascript://localhost/%0aalert(1)',
    ]) {
      expect(await register(daemon.url, { redirect_uris: [CHATGPT_REDIRECT, uri] })).toMatchObject({
        status: 400,
        error: 'invalid_redirect_uri',
      })
      expect(await client.begin({ redirect_uri: uri })).toMatchObject({ status: 400, left: undefined })
      expect(await client.begin({ redirect_uri: uri, response_type: 'token' })).toMatchObject({
        status: 400,
        left: undefined,
      })
    }
    const unregistered = await client.begin({ redirect_uri: 'https://claude.ai/api/mcp/auth_callback' })
    expect(unregistered).toMatchObject({ status: 400, text: expect.stringContaining('oauth.redirectUris') })
  })
})

describe('the password throttle', () => {
  test('stops one caller after five guesses, even parallel ones, and spares the others', async () => {
    const { client } = await loggedIn()
    const { address } = await client.begin()
    const guesses = await Promise.all(
      Array.from({ length: 9 }, () => client.visit(address, { password: 'no' }, from(1))),
    )
    expect(guesses.map(({ status }) => status).sort()).toEqual([403, 403, 403, 403, 403, 429, 429, 429, 429])
    const held = await client.visit(address, { password: OWNER_PASSWORD }, from(1))
    expect(held.status).toBe(429)
    expect(Number(held.headers.get('retry-after'))).toBeLessThanOrEqual(60)
    expect(
      (await client.visit(address, { password: ` ${OWNER_PASSWORD} ` }, from(2))).left.searchParams.has('code'),
    ).toBe(true)
  })
})

test("one address's long logins do not push out the one that the owner has begun", async () => {
  const { url } = await daemonHere()
  const [stranger, owner] = [await newClient(url), await newClient(url)]
  const { address } = await owner.begin()
  const long = stranger.authorizeUrl({ state: 'x'.repeat(15_000) })
  let begun = 0
  while ((await send(long, { headers: from(1) })).status === 303) begun++
  expect(begun).toBeGreaterThan(0)
  expect((await owner.visit(address, { password: OWNER_PASSWORD })).left?.searchParams.has('code')).toBe(true)
})

describe('the journal', () => {
  test('holds no token or client secret in clear, and a login survives a restart', async () => {
    const daemon = await daemonHere({ port: await freePort() })
    const { client_id, client_secret } = await register(daemon.url, {
      token_endpoint_auth_method: 'client_secret_post',
    })
    const client = clientOf(daemon.url, client_id)
    const code = await client.code()
    expect((await client.exchange(code, { client_secret: 'wrong' })).error).toBe('invalid_client')
    const tokens = await client.exchange(code, { client_secret })
    const keys = await (await send(`${daemon.url}/oauth/jwks`)).json()
    await daemon.close()
    const stored = readdirSync(daemon.home)
      .filter((name) => name.startsWith('journal'))
      .map((name) => readFileSync(join(daemon.home, name), 'latin1'))
      .join('')
    expect(stored).toContain(client_id)
    for (const secret of [code, client_secret, tokens.access_token, tokens.refresh_token, OWNER_PASSWORD]) {
      expect(stored).not.toContain(secret)
    }
    const again = await daemonHere({}, daemon.home)
    const { d } = JSON.parse(again.journal.value("SELECT value FROM access_values WHERE name = 'signingKey'"))
    expect(again.secrets.flatMap((list) => list())).toContain(d)
    expect((await mcp(again.url, tokens.access_token)).status).toBe(200)
    expect((await client.refresh(tokens.refresh_token, { client_secret })).status).toBe(200)
    expect(await (await send(`${again.url}/oauth/jwks`)).json()).toEqual(keys)
  })

  test('that cannot be written keeps the grants of a former password out all the same', async () => {
    const { daemon, tokens } = await loggedIn()
    daemon.journal.exec('PRAGMA query_only = ON')
    await editConfig(daemon.home, (config) => void Object.assign(config, { ownerPassword: 'another-owner-password' }))
    expect((await mcp(daemon.url, tokens.access_token)).status).toBe(500)
    daemon.journal.exec('PRAGMA query_only = OFF')
    expect((await mcp(daemon.url, tokens.access_token)).status).toBe(401)
  })

  test('caps and sweeps registrations, but never one that the owner approved', async () => {
    const { daemon, client, tokens } = await loggedIn()
    const count = () => daemon.journal.value('SELECT count(*) FROM oauth_clients')
    const statuses = []
    for (let index = 0; index < 31; index++)
      statuses.push((await register(daemon.url, {}, { headers: from(0) })).status)
    expect(statuses).toEqual([...Array(30).fill(201), 429])
    for (let index = 1; index <= PUBLIC_LIMITS.pendingClients; index++)
      await register(daemon.url, {}, { headers: from(index) })
    expect(count()).toBe(PUBLIC_LIMITS.pendingClients + 1)
    daemon.skip(86_401)
    expect((await client.refresh(tokens.refresh_token)).status).toBe(200)
    expect(count()).toBe(1)
  })
})

test('with OAuth off, only the static token works and nothing is advertised', async () => {
  const { daemon, tokens, opens } = await loggedIn()
  await editConfig(daemon.home, (config) => void Object.assign(config, { oauth: { enabled: false } }))
  expect([await opens(tokens.access_token), await opens(STATIC_TOKEN)]).toEqual([false, true])
  expect((await mcp(daemon.url)).headers.get('www-authenticate')).toBe('Bearer realm="dsh-fusion"')
  expect((await send(`${daemon.url}/.well-known/oauth-protected-resource`)).status).toBe(404)
  expect((await register(daemon.url)).status).toBe(404)
  expect(await daemon.control('GET', '/v1/status')).toMatchObject({ oauth: false, grants: 0 })
})
