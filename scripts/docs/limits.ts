import { LIMITS, PUBLIC_LIMITS } from '../../src/config/limits.ts'
import { commentsOf } from './comments.ts'
import { code, table } from './markdown.ts'

type Limit = number | { points: number; duration: number }
/** Each unit with its size, the largest first. */
type Units = Record<string, number>

const GROUPS = { LIMITS, PUBLIC_LIMITS }
const BYTES: Units = { MB: 2 ** 20, KB: 2 ** 10, bytes: 1 }
const TIME: Units = { d: 86_400_000, min: 60_000, s: 1000, ms: 1 }

function inUnits(value: number, units: Units): string {
  const [unit, size = 1] = Object.entries(units).find(([, each]) => value % each === 0) ?? []
  return `${(value / size).toLocaleString('en')} ${unit}`
}

/** A limit's name ends in its unit. */
function limitText(name: string, limit: Limit): string {
  if (typeof limit === 'object') return `${limit.points} in ${inUnits(limit.duration * 1000, TIME)}`
  if (name.endsWith('Bytes')) return inUnits(limit, BYTES)
  if (name.endsWith('Seconds')) return inUnits(limit * 1000, TIME)
  return name.endsWith('Ms') ? inUnits(limit, TIME) : limit.toLocaleString('en')
}

export function limitTable(group: keyof typeof GROUPS): string {
  const comment = commentsOf('config/limits.ts', group)
  const rows = Object.entries(GROUPS[group]).map(([name, limit]) => [code(name), limitText(name, limit), comment(name)])
  return table(['Name', 'Limit', 'Meaning'], rows)
}
