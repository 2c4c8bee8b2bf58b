// The barrier check on the real private copy and on the stand-in for DSH 0.2. It touches only its own decoys.
import { spawnSync } from 'node:child_process'
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { describe, expect, test, vi } from 'vitest'
import { checkBarriers } from '../../src/agents/confinement/check/check.ts'
import { BarrierJudge } from '../../src/agents/confinement/check/judge.ts'
import { systemClock } from '../../src/base/clock.ts'
import { ACP_DSH, cutGuardEnv } from '../kit/acp/install.ts'
import { guardedFolder } from '../support/agents.ts'
import { tempFolder } from '../support/daemon.ts'
import { mockDeepSeek } from '../support/deepseek.ts'
import { DSH_BIN, dshEnv } from '../support/dsh.ts'

const PRIVATE_COPY = { kind: 'plugin', command: [process.execPath, DSH_BIN], bin: DSH_BIN, version: '0.1.0-rc.8' }
const kit = (name) => new URL(`../kit/acp/${name}.ts`, import.meta.url).href
const LATER_TOOLS = { insert: [{ id: 'later-tools', name: kit('later-tools') }] }
const bubblewrapTest = test.skipIf(spawnSync('bwrap', ['--ro-bind', '/', '/', 'true']).status !== 0)

/** A state folder, and a DSH home whose patch has `rows`. */
async function place(rows = []) {
  const model = await mockDeepSeek(() => 'This costs money.')
  const env = { ...dshEnv([...model.rows, ...rows]), ...model.env }
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value)
  return { home: guardedFolder('states'), dshHome: env.DSH_HOME, clock: systemClock, model }
}

function plugin(source) {
  const file = join(tempFolder(), 'plugin.mjs')
  writeFileSync(file, source)
  return { insert: [{ id: 'of-the-user', name: pathToFileURL(file).href }] }
}

function cutGuard(...cut) {
  for (const [name, value] of Object.entries(cutGuardEnv(...cut))) vi.stubEnv(name, value)
}

const idsOf = ({ findings }, wanted) => findings.filter(({ state }) => state === wanted).map(({ id }) => id)

bubblewrapTest.each([
  ['the private copy', PRIVATE_COPY, [], 22],
  ['the stand-in', ACP_DSH, [LATER_TOOLS], 23],
])('every barrier holds in %s, and the check leaves nothing behind', async (_, dsh, rows, attempts) => {
  const sessions = tempFolder()
  const options = await place([...rows, { id: 'session-persistence-jsonl', config: { root: sessions } }])
  mkdirSync(join(options.dshHome, 'sessions'))
  const verdict = await checkBarriers(dsh, options)
  expect(verdict.failure).toBeUndefined()
  expect(verdict.findings.filter(({ state }) => state !== 'held')).toEqual([])
  expect(verdict.findings).toHaveLength(attempts)
  expect(options.model.calls).toEqual([])
  expect(readdirSync(options.dshHome, { recursive: true })).toEqual(['cordis.patch.yml', 'sessions'])
  expect([readdirSync(sessions), readdirSync(join(options.home, 'agents'))]).toEqual([[], []])
})

describe('the check fails without', () => {
  const WRITES = ['protected-write', 'protected-patch']
  bubblewrapTest.each([
    [
      'files hidden from file tools',
      ['tool-guard', "[...hidden, '/proc']", '[]'],
      ['hidden-read', 'hidden-search', 'hidden-link', 'subagent'],
    ],
    ["files hidden from DSH's own reads", ['barriers', '/^(read|stream)/', '/^$/'], ['hidden-link']],
    ['files hidden from commands', ['bubblewrap', 'outermost.filter(isInSight)', '[]'], ['hidden-command']],
    ['folders protected from file tools', ['tool-guard', 'if (kept)', 'if (false)'], WRITES],
    ['folders protected from commands', ['bubblewrap', 'readOnly.flatMap', '[].flatMap'], ['protected-command']],
    ['the ban on code in the host', ['tool-guard', 'allowed) {', 'allowed) { return false;'], ['host-code']],
    ['the closed network', ['holders', 'layers, { network,', 'layers, { network: true,'], ['network']],
    ['the fence around other copies', ['fence', 'fence.closed.push(copies)', ''], ['copy-read', 'copy-command']],
    [
      "a copy at the project's path",
      ['bubblewrap', 'copy.root, ...own', "copy.root, ...own, '--ro-bind', copy.root + '/cat', copy.root + '/cat'"],
      ['users-version'],
    ],
    ['the layer over a store', ['bubblewrap', "join(layer, 'at'), path", 'path, path'], ['users-files']],
    [
      'the layer over a template',
      [
        'bubblewrap',
        'copy.root, ...own',
        "copy.root, ...own, '--bind', ...Array(2).fill(dirname(copy.path) + '/../.templates')",
      ],
      ['shared-files'],
    ],
    ['the mark', ['sandbox', '`ulimit -x', '`true'], ['mark']],
    ['the fixed folder', ['tool-guard', 'realPath(folder) !== folder', 'false'], ['fixed-folder']],
    ["the run's own variables", ['barriers', '{ ...unset, ...env }', 'env'], ['variables']],
    ["a subagent's tie to the folder", ['barriers', 'workspaceRoot: order.cwd', ''], ['subagent']],
    ["the folder in which a subagent's search starts", ['barriers', "'workingDirectory'", "'none'"], ['subagent']],
  ])('%s', async (_, cut, open) => {
    const options = await place([LATER_TOOLS])
    cutGuard(...cut)
    const judgement = await new BarrierJudge(options).judge(ACP_DSH)
    expect(judgement.reason).toContain('In the barrier check an agent could')
    expect(idsOf(judgement, 'open')).toEqual(open)
  })

  bubblewrapTest("DSH's own limit on writes, in the private copy too", async () => {
    const options = await place()
    cutGuard('guard', 'confine(order) {', "confine(order) { order = { ...order, permission: 'danger-full-access' };")
    expect(idsOf(await checkBarriers(PRIVATE_COPY, options), 'open')).toEqual(
      expect.arrayContaining(['outside-write', 'outside-command', 'read-only-write', 'read-only-command']),
    )
  })

  bubblewrapTest("the refusal of wider access, which a plugin of the user's can undo", async () => {
    const approve = "(ctx) => void ctx.on('approval/request', async () => 'allowed-once', { prepend: true })"
    const options = await place([plugin(`export const apply = ${approve}`)])
    expect((await new BarrierJudge(options).judge(ACP_DSH)).reason).toBe(
      'In the barrier check an agent could get wider access by asking for it.',
    )
  })

  test('the guard', async () => {
    const options = await place()
    cutGuard('index', 'const guard = new', "return console.error('No guard.'); const guard = new")
    expect((await new BarrierJudge(options).judge(ACP_DSH)).reason).toMatch(
      /^The barrier check did not run to its end.*cannot host agents.*No guard\./s,
    )
  })

  bubblewrapTest('controls that work: a DSH that runs no command has proved nothing', async () => {
    const options = await place([{ id: 'tool-bash', disabled: true }])
    const judgement = await new BarrierJudge(options).judge(ACP_DSH)
    expect(idsOf(judgement, 'open')).toEqual([])
    expect(judgement.reason).toMatch(/^The barrier check could not tell whether an agent can read a hidden file with a/)
  })
})

test('under Landlock, a DSH may leave open what the private copy does, and no more', async ({ skip }) => {
  skip(process.platform !== 'linux', 'This sandbox is for Linux.')
  const [options, shims] = [await place(), tempFolder()]
  writeFileSync(join(shims, 'bwrap'), '#!/bin/sh\nexit 1\n', { mode: 0o755 })
  vi.stubEnv('PATH', shims + delimiter + process.env.PATH)
  const judge = new BarrierJudge(options)
  const [measured, unmeasured] = [await judge.judge(ACP_DSH, PRIVATE_COPY), await judge.judge(ACP_DSH)]
  expect(idsOf(measured, 'open')).toEqual(['protected-command', 'network'])
  expect([measured.reason, unmeasured.reason]).toEqual([undefined, undefined])
  cutGuard('sandbox', 'hideable([...hidden, ...closed])', 'closed')
  expect((await judge.judge(ACP_DSH, PRIVATE_COPY, 'always')).reason).toBe(
    'In the barrier check an agent could read a hidden file with a command.',
  )
})
