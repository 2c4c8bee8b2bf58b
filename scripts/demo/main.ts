// Real DSH repairs a small project through the real daemon. Only the model is scripted, so no account is needed.
import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { styleText } from 'node:util'
import type { HeldSnapshot, Submission } from '../../src/scripted-brain/decoder.ts'
import { act, final, read, shell } from '../../test/kit/dsh/decisions.ts'
import { runTasks } from '../../test/kit/dsh/run-tasks.ts'
import { inScratchFolder } from '../../test/kit/scratch.ts'

const TASK = '`node check.mjs` fails. Find out why and fix it.'
const FIX = { file_path: 'cart.mjs', old_string: 'item.price,', new_string: 'item.price * item.quantity,' }
const SHOWN_LINES = 7

const steps: Submission[] = [
  { ...shell('node check.mjs'), text: 'First, the failure itself.' },
  { ...read('cart.mjs', 'check.mjs'), text: 'Both files, in one step.' },
  { ...act('edit', FIX), text: 'The total ignores the quantity.' },
  shell('node check.mjs'),
  final('The total added each price once, whatever the quantity. It now multiplies them, and the checks pass.'),
]
let step = 0
let sent = 0

function say(who: string, color: 'cyan' | 'green' | 'yellow', text: string): void {
  const lines = text.trimEnd().split('\n')
  if (lines.length > SHOWN_LINES + 2)
    lines.splice(SHOWN_LINES, lines.length, `(${lines.length - SHOWN_LINES} more lines)`)
  console.log(`  ${styleText(color, who.padEnd(8))}${lines.join(`\n${' '.repeat(10)}`)}`)
}

function decide({ entries, full }: HeldSnapshot): Submission {
  const results = entries.slice(entries.findLastIndex(({ role }) => role === 'action') + 1)
  for (const { role, text } of results) if (role === 'result') say('DSH', 'yellow', text)
  const decision = steps[step++] as Submission
  console.log(styleText('bold', `\nStep ${step}`))
  const what = full ? 'the system prompt, the catalog and the task' : 'only what is new'
  say('Gateway', 'cyan', `sends ${what}: ${sent.toLocaleString('en')} bytes`)
  sent = 0
  const actions = (decision.actions ?? []).map((action) => `${action.name} ${JSON.stringify(action.arguments)}`)
  say('Brain', 'green', [decision.text ?? [], actions].flat().join('\n'))
  return decision
}

console.log('DSH runs the tools, the gateway carries each step, and a scripted Brain stands in for ChatGPT.')
console.log(`${styleText('bold', 'Task:')} ${TASK}`)
await inScratchFolder(async (folder) => {
  const cwd = join(folder, 'project')
  const [dsh] = await runTasks({
    folder,
    project: join(import.meta.dirname, 'project'),
    tasks: [{ prompt: TASK, cwd }],
    decide,
    onReply: ({ text }) => {
      sent += Buffer.byteLength(text)
    },
  })
  const check = spawnSync(process.execPath, ['check.mjs'], { cwd, encoding: 'utf8' })
  if (dsh?.code === 0 && check.status === 0) {
    console.log(`\n${styleText('bold', 'Repaired.')} The demo ran check.mjs again itself, and it passes.`)
    console.log('To do this with ChatGPT as the Brain, run `node bin/dsh-fusion.mjs setup`.')
  } else {
    console.error(`\nThe repair failed.\n${dsh?.stderr}${check.stdout}${check.stderr}`)
    process.exitCode = 1
  }
})
