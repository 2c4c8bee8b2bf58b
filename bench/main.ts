import { spawnSync } from 'node:child_process'
import { availableParallelism, cpus } from 'node:os'
import { join, resolve } from 'node:path'
import { PARTS } from './parts.ts'

// What follows `sessions` and is no part's name is a file for it. npm runs a script in the package's folder.
const words = process.argv.slice(2)
const files = (): string[] => words.filter(isFile).map((file) => resolve(process.env.INIT_CWD ?? '', file))
const isFile = (word: string, index: number): boolean => !(word in PARTS) && words.slice(0, index).includes('sessions')

const names = words.length > 0 ? words.filter((word, index) => !isFile(word, index)) : Object.keys(PARTS)
const unknown = names.find((name) => !(name in PARTS))
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Name any of ${Object.keys(PARTS).join(', ')}, or none for all.`)
  process.exit(2)
}

console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}. The Brain is scripted.\n`)
console.log('| Measure | dsh-fusion | Baseline | Ratio | Goal |\n|---|---|---|---|---|')
// Each part has a process of its own. The memory that one leaves behind would slow each program that the next one starts.
for (const name of names) {
  const args = [...process.execArgv, join(import.meta.dirname, 'run-part.ts'), name, ...files()]
  const { status } = spawnSync(process.execPath, args, { stdio: 'inherit' })
  if (status !== 0) process.exit(status ?? 1)
}
