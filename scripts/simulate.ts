import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { inScratchFolder } from '../test/kit/scratch.ts'
import { runSchedule } from '../test/kit/simulation/schedule.ts'

const { values } = parseArgs({
  options: { schedules: { type: 'string', default: '10000' }, seed: { type: 'string', default: '1' } },
})
const [first, count] = [Number(values.seed), Number(values.schedules)]
const totals = new Map<string, number>()
let violations = 0

for (let seed = first; seed < first + count; seed++) {
  // Every twentieth journal is a file, which each restart opens again. The rest spare the disk its syncs.
  const inFile = (folder: string): ReturnType<typeof runSchedule> => runSchedule(seed, join(folder, 'journal.sqlite'))
  try {
    const seen = await (seed % 20 === 0 ? inScratchFolder(inFile) : runSchedule(seed))
    for (const [what, times] of seen) totals.set(what, (totals.get(what) ?? 0) + times)
  } catch (error) {
    const { message, trace, cause } = error as Error & { trace: string[] }
    violations++
    if (count === 1) console.error(trace.join('\n'), '\n', cause)
    else console.error(`${message.split('\n')[0]}\n  npm run simulate -- --seed ${seed} --schedules 1`)
  }
}

console.log(
  [...totals]
    .sort()
    .map(([what, times]) => `${String(times).padStart(9)}  ${what}`)
    .join('\n'),
)
console.log(`${count} schedules, ${violations} violations`)
process.exitCode = violations > 0 ? 1 : 0
