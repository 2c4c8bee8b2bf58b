import { FAILURE_CODES } from '../../src/base/errors.ts'
import type { ChatStatus } from '../../src/contract/wake.ts'
import { fixOf } from '../../src/contract/wake-text.ts'
import { WAKE } from '../../src/contract/words/wake.ts'
import { dshCodeOf } from '../../src/dsh/chunks.ts'
import { commentsOf } from './comments.ts'
import { code, table } from './markdown.ts'

export function errorTable(): string {
  const comment = commentsOf('base/errors.ts', 'FAILURE_CODES')
  const rows = FAILURE_CODES.map((name) => [code(name), code(dshCodeOf(name)), comment(name)])
  return table(['Code', 'In DSH', 'Meaning'], rows)
}

export function stateTable(): string {
  const labels = Object.entries(WAKE.en.status) as [ChatStatus, string][]
  const rows = labels.map(([status, label]) => [label, fixOf({ status }) ?? 'Nothing.'])
  return table(['State', 'What to do'], rows)
}
