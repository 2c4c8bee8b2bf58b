import { LIMITS } from '../config/limits.ts'

/** Checked before any recursive code sees a value from outside. */
export function withinNesting(value: unknown, levels: number = LIMITS.nesting): boolean {
  if (typeof value !== 'object' || value === null) return true
  return levels > 0 && Object.values(value).every((inner) => withinNesting(inner, levels - 1))
}
