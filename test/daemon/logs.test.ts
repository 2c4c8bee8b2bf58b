import { readdirSync } from 'node:fs'
import { expect, test } from 'vitest'
import { appendLog } from '../../src/daemon/log-file.ts'
import { cli, tempFolder } from '../support/daemon.ts'
import { backgroundCli } from './support.ts'

const line = (msg, fields = {}) => `${JSON.stringify({ level: 'info', time: 'T', pid: 1, ...fields, msg })}\n`
const LONG = 'x'.repeat(5 * 1024 * 1024)
const FILLER = line(LONG)

test('the log is rotated and bounded, and `logs` reads across files', async () => {
  const home = tempFolder()
  for (let round = 0; round < 6; round++) appendLog(home, FILLER + line(`round ${round}`))
  appendLog(home, line('last \u001b[2J', { route: 'a/b' }))
  expect(readdirSync(home).sort()).toEqual(['daemon.1.log', 'daemon.2.log', 'daemon.3.log', 'daemon.log'])
  expect((await cli(home, ['logs', '-n', '2'])).stdout).toBe('T INFO  round 5\nT INFO  last \uFFFD[2J route="a/b"\n')
  expect(JSON.parse((await cli(home, ['logs', '-n', '1', '--json'])).stdout)).toMatchObject({ route: 'a/b' })
})

test('`logs -f` loses and repeats nothing at a rotation', async () => {
  const home = tempFolder()
  appendLog(home, line('one'))
  const { output } = backgroundCli(home, ['logs', '-f'])
  await expect.poll(output).toContain('one')
  for (const text of [line('two'), FILLER, line('three')]) appendLog(home, text)
  // Not a pattern: in a worker that has compiled many, V8 runs out of stack on a match this long.
  await expect.poll(() => output().replace(LONG, 'x')).toBe('T INFO  one\nT INFO  two\nT INFO  x\nT INFO  three\n')
})

test('`logs` before the first start says how to begin', async () => {
  expect(await cli(tempFolder(), ['logs'])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('dsh-fusion start'),
  })
})
