import { writeFileSync } from 'node:fs'
import { pino } from 'pino'
import { expect, onTestFinished, test } from 'vitest'
import { FusionError, readError } from '../../src/base/errors.ts'
import { addressFile, routesFile } from '../../src/config/state-folder.ts'
import { toHttp } from '../../src/contract/control-call.ts'
import { callDaemon, findDaemon } from '../../src/contract/control-client.ts'
import { CONTROL_ROUTES } from '../../src/contract/control-routes.ts'
import { startDaemon } from '../../src/daemon/app.ts'
import { readStartResult } from '../../src/daemon/supervisor-link.ts'
import { makeHome, serve } from '../support/daemon.ts'

test('the daemon serves every route of the table', async () => {
  const { controlUrl, controlToken } = await serve()
  const unknown = []
  for (const route of [...Object.keys(CONTROL_ROUTES), 'GET /v1/nothing']) {
    const { method, path } = toHttp(route, { id: 'none' })
    // A POST's body is refused once its route is found, so that nothing is stopped or started.
    const headers = { authorization: `Bearer ${controlToken}`, 'content-type': 'text/x-unknown' }
    const reply = await fetch(controlUrl + path, { method, headers, body: method === 'POST' ? 'x' : undefined })
    if (reply.ok) await reply.body.cancel()
    else if ((await reply.json()).error.code === 'version_mismatch') unknown.push(route)
  }
  expect(unknown).toEqual(['GET /v1/nothing'])
})

test('an id and a query stay text', () => {
  expect(toHttp('GET /v1/requests/:id', { id: '../$&?' }).path).toBe('/v1/requests/..%2F%24%26%3F')
  expect(toHttp('GET /v1/requests', { input: { route: 'a&b', state: undefined } }).path).toBe(
    '/v1/requests?route=a%26b',
  )
})

test('an error and the status give a problem apart from its fix, and a damaged address names no daemon', async () => {
  const { home, pid } = await serve()
  await expect(callDaemon('POST /v1/grants/:id/revoke', { id: 'none', home })).rejects.toMatchObject({
    code: 'not_found',
    problem: 'There is no such grant.',
    fix: '`dsh-fusion auth list` shows their ids.',
  })

  writeFileSync(routesFile(home), '{"routes": [], "routes": []}')
  const problem = `${routesFile(home)}, line 1: routes is set twice.`
  const fix = 'Remove one. The last good version stays in use.'
  const status = await callDaemon('GET /v1/status', { home })
  expect(status).toMatchObject({ problems: [`${problem} ${fix}`], advice: [{ problem, fix }] })

  for (const address of [null, { pid }, { ...findDaemon(home), controlPort: '80' }]) {
    writeFileSync(addressFile(home), JSON.stringify(address))
    expect(() => findDaemon(home)).toThrow('is not running')
  }
})

test("another version's error is read whole, and a stray message is no result of a start", () => {
  const failure = { code: 'conflict', message: 'It is taken. Free it.' }
  expect(readError(failure).failure).toEqual(failure)
  const sent = JSON.parse(JSON.stringify({ failure: new FusionError('conflict', 'It is taken.', 'Free it.') }))
  expect(readStartResult(sent).failure).toMatchObject({ ...failure, fix: 'Free it.' })
  expect(readStartResult({ failure: null })).toEqual({ failure: null })
  for (const stray of [null, 'ready', {}, { failure: 1 }]) expect(readStartResult(stray)).toBeUndefined()
})

test('a stop that is refused stops nothing', async () => {
  const daemon = await startDaemon(makeHome(), pino({ level: 'silent' }))
  onTestFinished(daemon.close)
  const reasons = []
  void daemon.stopRequested.then((reason) => reasons.push(reason))
  const url = `http://127.0.0.1:${daemon.address.controlPort}/v1/stop`
  expect((await fetch(url, { method: 'POST' })).status).toBe(401)
  expect((await fetch(url, { method: 'POST', headers: { origin: 'https://page.example' } })).status).toBe(403)
  await callDaemon('GET /v1/status', { home: daemon.home })
  expect(reasons).toEqual([])
  await callDaemon('POST /v1/stop', { home: daemon.home })
  expect(await daemon.stopRequested).toBe('dsh-fusion stop')
})
