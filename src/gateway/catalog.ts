import { READONLY_ACTIONS } from '../contract/decision.ts'
import { SHELLS } from '../contract/exit-code.ts'
import type { Tool } from '../contract/snapshot.ts'
import { oneLine } from './gist.ts'

type Schema = Record<string, unknown>

const isSchema = (value: unknown): value is Schema =>
  typeof value === 'object' && value !== null && !Array.isArray(value)
const isText = (value: unknown): value is string => typeof value === 'string'

/** A schema in short. Keywords that have no short form stay in `rest`, and are shown as JSON Schema. */
interface Shape {
  type: string
  fields: { name: string; schema: unknown; required: boolean }[]
  rest: Schema
}

function shapeOf(schema: Schema): Shape {
  const { type, ...rest } = schema
  if (!isText(type)) return { type: '', fields: [], rest: schema }
  const { enum: choices, items, properties, required = [] } = rest
  if (type === 'string' && Array.isArray(choices) && choices.length > 0 && choices.every(isText)) {
    delete rest.enum
    return { type: choices.map((choice) => JSON.stringify(choice)).join('|'), fields: [], rest }
  }
  if (type === 'array' && isSchema(items)) {
    const item = shapeOf(items)
    if (Object.keys(item.rest).length > 0 || !item.type) return { type, fields: [], rest }
    delete rest.items
    return { type: `list of ${item.type}`, fields: item.fields, rest }
  }
  if (
    type === 'object' &&
    isSchema(properties) &&
    Array.isArray(required) &&
    required.every((name) => name in properties)
  ) {
    const fields = Object.entries(properties).map(([name, inner]) => ({
      name,
      schema: inner,
      required: required.includes(name),
    }))
    delete rest.properties
    delete rest.required
    // A model keeps to the fields that it is shown.
    if (typeof rest.additionalProperties === 'boolean') delete rest.additionalProperties
    return { type, fields, rest }
  }
  return { type, fields: [], rest }
}

const asJson = (rest: Schema): string[] => (Object.keys(rest).length > 0 ? [JSON.stringify(rest)] : [])

/** Gives a long description once, and after that only where it stands. */
type Once = (name: string, description: string) => string

function fieldLines({ fields }: Shape, indent: string, once: Once): string[] {
  return fields.flatMap(({ name, schema, required }) => {
    const head = `${indent}- ${/^[\w-]+$/.test(name) ? name : JSON.stringify(name)}${required ? '' : '?'}:`
    if (!isSchema(schema)) return [`${head} ${JSON.stringify(schema)}`]
    const { description, ...others } = schema
    const shape = shapeOf(isText(description) ? others : schema)
    const words = [head, shape.type, ...asJson(shape.rest), isText(description) && `- ${once(name, description)}`]
    return [words.filter(Boolean).join(' '), ...fieldLines(shape, `${indent}  `, once)]
  })
}

function argumentLines(schema: unknown, once: Once): string[] {
  if (!isSchema(schema)) return []
  const { $schema: _, ...whole } = schema
  const shape = shapeOf(whole)
  if (shape.type !== 'object') return [`Arguments: ${JSON.stringify(whole)}`]
  const lines = [...fieldLines(shape, '', once), ...asJson(shape.rest)]
  return lines.length > 0 ? ['Arguments:', ...lines] : []
}

function sectionsOf(tools: Tool[]): string[] {
  const firstUse = new Map<string, string>()
  return tools.map(({ name: tool, description, parameters }) => {
    const once: Once = (field, text) => {
      const key = `${field} ${text}`
      const earlier = firstUse.get(key) ?? tool
      firstUse.set(key, earlier)
      return earlier === tool || text.length < 60 ? text : `as in ${earlier}`
    }
    return [`## ${tool}`, description.trim(), ...argumentLines(parameters, once)].filter(Boolean).join('\n')
  })
}

/** One action's whole definition, which refers to no other. */
export function renderTool(tool: Tool): string {
  return sectionsOf([tool]).join('')
}

const HEADING = 'The actions that a decision can propose. A ? marks an optional argument.'

/** The catalog as a model reads it. */
export function renderCatalog(tools: Tool[]): string {
  return tools.length === 0 ? 'There are no actions.' : [HEADING, ...sectionsOf(tools)].join('\n\n')
}

/** The actions of everyday coding. Any other is rarely used. */
const EVERYDAY = [
  ...[...SHELLS, ...READONLY_ACTIONS, 'edit', 'write', 'apply_patch', 'str_replace_editor', 'run_code'],
  ...['todo_write', 'ask_user_question', 'job_output', 'report'],
]
/** A catalog, or a definition, this short is not worth folding. */
const SHORT = { catalog: 6000, definition: 300 }

function summaryOf({ name, description, parameters }: Tool): string {
  const fields = isSchema(parameters) ? shapeOf(parameters).fields : []
  const signature = fields.map(({ name, schema, required }) => {
    const type = isSchema(schema) ? shapeOf(schema).type : ''
    return `${name}${required ? '' : '?'}${type && type !== 'string' ? `: ${type}` : ''}`
  })
  const [sentence = ''] = description.trim().split(/(?<=[.。])\s|\n/, 1)
  return `- ${oneLine(name, 256)}(${oneLine(signature.join(', '), 200)}) ${oneLine(sentence, 140)}`
}

/** The catalog with its rarely used actions as one line each. Undefined if it has none. */
export function renderShortCatalog(tools: Tool[]): string | undefined {
  if (renderCatalog(tools).length <= SHORT.catalog) return undefined
  const rare = new Set(
    tools.filter((tool) => !EVERYDAY.includes(tool.name) && renderTool(tool).length > SHORT.definition),
  )
  if (rare.size === 0) return undefined
  const heading =
    'These actions are folded to one line each, and can be proposed as well. A wait with show: ["name"] gives a whole definition.'
  const summaries = [heading, ...[...rare].map(summaryOf)].join('\n')
  return [HEADING, ...sectionsOf(tools.filter((tool) => !rare.has(tool))), summaries].join('\n\n')
}
