import { cpSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { PACKAGE_ROOT } from '../../src/base/package-info.ts'
import { editConfig } from '../../src/config/edit-settings.ts'
import { act, final, read } from '../kit/dsh/decisions.ts'
import { HOST, withTailscale } from '../setup/tailscale.ts'
import { inTerminal, tunnelToLoopback } from '../setup/terminal.ts'
import { newUser, posixTest, printed } from '../setup/user.ts'
import { startBrain } from '../support/brain.ts'

const GUIDE = readFileSync(join(PACKAGE_ROOT, 'docs/guides/chatgpt.md'), 'utf8')
const BLOCKS = [...GUIDE.matchAll(/^```\w+\n(.*?)^```/gms)].flatMap(([, block]) => block.split('\n'))

/** The guide shortens the output, so each line that it shows must come, in order, among others. */
function expectShown(output) {
  let rest = output
  for (const line of BLOCKS.filter((each) => each && !each.startsWith('$ '))) {
    expect(rest).toContain(line)
    rest = rest.slice(rest.indexOf(line) + line.length)
  }
}

posixTest('a new user who follows the ChatGPT guide sees what it shows', async () => {
  const user = newUser({ config: { notifications: true, timeouts: { holdSeconds: 1 } } })
  for (const notifier of ['notify-send', 'osascript']) user.program(notifier, 'true')
  withTailscale(user)
  tunnelToLoopback(user, `https://${HOST}`)
  cpSync(join(PACKAGE_ROOT, 'scripts/demo/project'), user.folder, { recursive: true })
  const steps = [
    final('hello'),
    read('cart.mjs'),
    act('edit', { file_path: 'cart.mjs', old_string: 'item.price,', new_string: 'item.price * item.quantity,' }),
    final('The total ignored the quantity. I fixed cart.mjs, and the checks pass.'),
    final('Awake.'),
  ]

  const terminal = inTerminal(user, ['setup'])
  for (const question of ['Start the daemon', 'Also let Codex', 'ChatGPT needs', 'Make chatgpt', 'Show that password'])
    await terminal.answer(question, 'Enter')
  const brain = startBrain(user.daemon(), () => steps.shift())
  await terminal.answer('Did a notification', 'y')
  await terminal.answer('Measure this', 'n')
  await terminal.shows('exit 0')

  const [, task] = /^\$ dsh-fusion dsh --profile headless "(.*)"$/m.exec(GUIDE)
  const fixed = await user.cli(['dsh', '--profile', 'headless', task])
  const checked = await user.node(['check.mjs'])

  const endTurnsAfter = (turnSeconds) =>
    editConfig(user.home, ({ timeouts }) => Object.assign(timeouts, { turnSeconds }))
  await endTurnsAfter(1)
  await brain.replied(({ header }) => header.status === 'rest')
  await endTurnsAfter(1200)
  const waiting = user.cli(['dsh', '--profile', 'headless', 'Are you there?'])
  const notice = await printed(waiting, 'To wake it yourself')
  brain.wake()
  expect((await waiting).stdout).toContain('Awake.')

  const screen = terminal.screen().replace(new URL(user.daemon().url).port, '7688')
  expectShown([screen, fixed.stdout, checked.stdout, notice].join('\n'))
})
