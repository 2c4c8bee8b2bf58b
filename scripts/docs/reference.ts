// The parts of docs/ that are written from the code. Each stands between two marks in a page that is otherwise prose.

import { readFileSync } from 'node:fs'
import type { Command } from 'commander'
import type { z } from 'zod'
import { agentTools } from '../../src/agents/tools.ts'
import { createProgram } from '../../src/cli/program.ts'
import { configSchema } from '../../src/config/config-files.ts'
import { routeSchema } from '../../src/config/routes.ts'
import { type KeyInfo, keyName, listKeys } from '../../src/config/schema-errors.ts'
import * as steps from '../../src/contract/chatgpt-steps.ts'

const code = (text: unknown): string => `\`${text}\``
const sentence = (text: string): string => text.replace(/^[a-z]/, (first) => first.toUpperCase()).replace(/\.?$/, '.')

function table(head: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`
  return [line(head), `|${'---|'.repeat(head.length)}`, ...rows.map(line)].join('\n')
}

function valueText(schema: KeyInfo['schema']): string {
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

function keyTable(schema: z.ZodType, heading = 'Key'): string {
  const rows = listKeys(schema)
    .filter((info) => !info.schema.properties)
    .map(({ keys, schema, required }) => [
      code(keyName(keys)),
      valueText(schema),
      schema.default === undefined ? (required ? 'required' : '') : code(JSON.stringify(schema.default)),
      `${schema.description ?? ''}${schema.needsRestart ? ' Needs a restart.' : ''}`,
    ])
  return table([heading, 'Value', 'Default', 'Meaning'], rows)
}

function commandSections(parent: Command): string[] {
  const help = parent.createHelp()
  return parent.commands
    .filter((command) => help.visibleCommands(parent).includes(command))
    .flatMap((command) => {
      const rows = [
        ...help.visibleArguments(command).map((it) => [code(it.name()), help.argumentDescription(it)]),
        ...command.options.filter((it) => !it.hidden).map((it) => [code(it.flags), help.optionDescription(it)]),
      ]
      const usage = help.commandUsage(command).replace(' [options]', '')
      const details = rows.length > 0 ? [table(['Argument', 'Meaning'], rows)] : []
      return [`### ${code(usage)}`, sentence(command.description()), ...details, ...commandSections(command)]
    })
}

function toolSections(): string[] {
  // Only `run` uses the agents.
  return agentTools(undefined as never).flatMap(({ name, description, input }) => [
    `### ${code(name)}`,
    description,
    keyTable(input, 'Argument').replaceAll(/^\| `"(\w+)"`/gm, '| `$1`'),
  ])
}

const PARTS: Record<string, () => string> = {
  config: () => keyTable(configSchema),
  routes: () => keyTable(routeSchema),
  tools: () => toolSections().join('\n\n'),
  connector: () =>
    `${steps.numbered(steps.connectorSteps('oauth'))}\n\nWith OpenAI's tunnel there is no consent page, and step 2 differs. ${steps.CONNECTION.tunnel}`,
  chat: () => steps.numbered(steps.CHAT_STEPS),
  approvals: () => steps.APPROVALS,
  refresh: () => steps.REFRESH_TOOLS,
  commands: () => commandSections(createProgram()).join('\n\n'),
}

export const PAGES: URL[] = ['config.md', 'cli.md', 'agents.md', 'connect.md'].map(
  (name) => new URL(`../../docs/${name}`, import.meta.url),
)

/** The page as it should be. */
export function regenerate(page: URL): string {
  return readFileSync(page, 'utf8').replace(
    /(<!-- npm run docs: (\w+) -->\n).*?(<!-- end -->)/gs,
    (_all, start, name, end) => `${start}\n${PARTS[name]?.()}\n\n${end}`,
  )
}
