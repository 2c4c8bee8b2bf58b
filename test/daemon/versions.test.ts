import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { satisfies } from 'semver'
import { expect, test } from 'vitest'
import { isSupported } from '../../bin/node-version.mjs'
import manifest from '../../package.json' with { type: 'json' }
import { readRoutes } from '../../src/config/config-files.ts'
import { addressFile } from '../../src/config/state-folder.ts'
import { cli, makeHome, serve, tempFolder } from '../support/daemon.ts'

const ADVICE = /daemon is dsh-fusion 9\.0\.0.*dsh-fusion restart.*dsh-fusion setup/

async function newerDaemon(changes = {}) {
  const daemon = await serve()
  const address = JSON.parse(readFileSync(addressFile(daemon.home), 'utf8'))
  writeFileSync(addressFile(daemon.home), JSON.stringify({ ...address, version: '9.0.0', ...changes }))
  return daemon
}

test('an older caller works with a newer daemon, and says what to run where they differ', async () => {
  const daemon = await newerDaemon()
  expect(await daemon.control('GET', '/v1/overview')).toMatchObject({ open: [] })
  await expect(daemon.control('POST', '/v1/requests', { older: 'shape' })).rejects.toThrow(ADVICE)
  makeHome({ home: daemon.home, routes: [{ keyOfTheFuture: true }] })
  expect(() => readRoutes(daemon.home)).toThrow(ADVICE)
})

test('a daemon of another protocol gets no request, but can be stopped', async () => {
  const daemon = await newerDaemon({ protocol: 99 })
  await expect(daemon.control('GET', '/v1/overview')).rejects.toThrow(ADVICE)
  expect((await cli(daemon.home, ['stop'])).stdout).toContain('has stopped')
})

test("the bin takes the Node versions of package.json's engines", () => {
  for (const version of ['18.20.0', '20.20.2', '22.18.9', '22.19.0', '23.11.0', '24.0.0', '26.1.0']) {
    expect(isSupported(version), version).toBe(satisfies(version, manifest.engines.node))
  }
})

test('no code that runs as the user is kept in the temp folder, where some sandboxes let agents write', async () => {
  const temp = tempFolder()
  const env = { NODE_COMPILE_CACHE: undefined, TMPDIR: temp, TEMP: temp, TMP: temp }
  await (await serve(makeHome(), { env })).stop()
  expect(readdirSync(temp)).toEqual([])
})
