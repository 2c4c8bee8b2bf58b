import { join, relative } from 'node:path'
import { asText } from './paths.ts'
import type { WorkRecord } from './records.ts'

const NAMED = 5

/** Paths as a caller sees them: from the agent's own folder. */
export function shown({ root, cwd }: WorkRecord, items: (string | { path: string })[]): string[] {
  return items.map((item) => relative(cwd, join(root, asText(typeof item === 'string' ? item : item.path))))
}

export function listed(paths: string[]): string {
  return paths.slice(0, NAMED).join(', ') + (paths.length > NAMED ? ` and ${paths.length - NAMED} more` : '')
}
