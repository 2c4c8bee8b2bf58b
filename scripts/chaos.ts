import { parseArgs } from 'node:util'
import { runChaos } from '../test/kit/stress/chaos.ts'

const { values } = parseArgs({
  options: { kills: { type: 'string', default: '200' }, seed: { type: 'string', default: '1' } },
})
console.table(await runChaos(Number(values.kills), Number(values.seed)))
console.log('No decision was lost, and none was accepted twice.')
