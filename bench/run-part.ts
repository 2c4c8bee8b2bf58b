// Runs one part of the benchmarks, and prints its rows.
import { PARTS } from './parts.ts'

const [name = '', ...files] = process.argv.slice(2)
for (const { measure, ours, baseline = '', ratio = '', goal, met } of (await PARTS[name]?.(files)) ?? []) {
  const verdict = goal ? `${goal}: ${met ? 'met' : '**not met**'}` : ''
  console.log(`| ${measure} | ${ours} | ${baseline} | ${ratio} | ${verdict} |`)
}
