import type { KeyInfo } from '../../src/config/schema-errors.ts'

export const code = (text: unknown): string => `\`${text}\``

export function table(head: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`
  return [line(head), `|${'---|'.repeat(head.length)}`, ...rows.map(line)].join('\n')
}

export function valueText(schema: KeyInfo['schema']): string {
  if (schema.enum) return schema.enum.map(code).join(', ')
  if (schema.type === 'array') return `list of ${valueText(schema.items as KeyInfo['schema'])}`
  const { minimum, exclusiveMinimum, maximum = Infinity, minLength = 0 } = schema
  const limits = [
    minimum !== undefined && `from ${minimum}`,
    exclusiveMinimum !== undefined && `over ${exclusiveMinimum}`,
    maximum < Number.MAX_SAFE_INTEGER && `up to ${maximum}`,
    minLength > 1 && `of ${minLength} or more characters`,
  ]
  return [schema.type === 'string' ? 'text' : (schema.type ?? 'see meaning'), ...limits].filter(Boolean).join(' ')
}
