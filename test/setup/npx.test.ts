import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { PACKAGE_ROOT } from '../../src/base/package-info.ts'
import { startBrain } from '../support/brain.ts'
import { newUser, systemdTest } from './user.ts'

/** Lays the package and its runtime dependencies out as npx does. */
function unpackInto(cache) {
  const { packages } = JSON.parse(readFileSync(join(PACKAGE_ROOT, 'package-lock.json'), 'utf8'))
  const { files } = JSON.parse(readFileSync(join(PACKAGE_ROOT, 'package.json'), 'utf8'))
  const root = join(cache, 'node_modules', 'dsh-fusion')
  const copy = (path, to) =>
    existsSync(join(PACKAGE_ROOT, path)) && cpSync(join(PACKAGE_ROOT, path), join(to, path), { recursive: true })
  for (const [path, { dev }] of Object.entries(packages)) if (path && !dev) copy(path, cache)
  for (const path of ['package.json', ...files]) copy(path, root)
  return join(root, 'bin', 'dsh-fusion.mjs')
}

systemdTest('after set-up through npx, nothing needs the cache, and DSH outlives dsh-fusion itself', async () => {
  const user = newUser()
  const cache = join(user.folder, '.npm', '_npx', '0123abcd')
  const npx = { PATH: `${join(cache, 'node_modules', '.bin')}:${user.env.PATH}` }
  const { code, output } = await user.node([unpackInto(cache), 'setup', '--yes', '--service'], npx)
  expect(code, output).toBe(0)
  expect(output).toContain(`node "${join(user.home, 'app/node_modules/dsh-fusion/bin/dsh-fusion.mjs')}"`)
  rmSync(join(user.folder, '.npm'), { recursive: true })
  const launcher = join(user.home, 'service.mjs')
  const lasting = [launcher, join(user.folder, '.config/systemd/user/dsh-fusion.service')]
  for (const file of lasting) expect(readFileSync(file, 'utf8')).not.toContain('_npx')

  writeFileSync(join(user.env.DSH_HOME, 'settings.yaml'), 'agent-default-model: {provider: fusion, model: chatgpt}\n')
  startBrain(user.daemon(), () => ({ kind: 'final', text: 'Answered with no cache.' }))
  expect((await user.dsh(['--profile', 'headless', 'Say something'])).stdout).toContain('Answered with no cache.')
  expect((await user.node([launcher, 'stop'])).stdout).toContain('has stopped')

  rmSync(join(user.home, 'app'), { recursive: true })
  const orphaned = await user.dsh(['--profile', 'headless', 'Say something'])
  expect(orphaned.stderr).toContain('dsh-fusion cannot be loaded')
  // It booted far enough to look for the model.
  expect(orphaned.stderr).toMatch(/provider.*fusion/)
  expect(await user.doctor()).toMatchObject({ 'plugin:web': { status: 'fail' }, service: { status: 'fail' } })
  expect((await user.cli(['uninstall'])).stdout).toContain('default model is still a fusion route')
})
