// The parts of docs/ that are written from the code. Each stands between two marks in a page that is otherwise prose.

import { readFileSync } from 'node:fs'
import type { Command } from 'commander'
import type { z } from 'zod'
import { createProgram } from '../../src/cli/program.ts'
import { configSchema } from '../../src/config/config-files.ts'
import { routeSchema } from '../../src/config/routes.ts'
import { keyName, listKeys } from '../../src/config/schema-errors.ts'
import * as steps from '../../src/contract/chatgpt-steps.ts'
import { CHATGPT_STEPS } from '../../src/contract/words/chatgpt-steps.ts'
import { resultFields, toolSections } from './agents.ts'
import { code, table, valueText } from './markdown.ts'

const sentence = (text: string): string => text.replace(/^[a-z]/, (first) => first.toUpperCase()).replace(/\.?$/, '.')

function keyTable(schema: z.ZodType): string {
  const rows = listKeys(schema)
    .filter((info) => !info.schema.properties)
    .map(({ keys, schema, required }) => [
      code(keyName(keys)),
      valueText(schema),
      schema.default === undefined ? (required ? 'required' : '') : code(JSON.stringify(schema.default)),
      `${schema.description ?? ''}${schema.needsRestart ? ' Needs a restart.' : ''}`,
    ])
  return table(['Key', 'Value', 'Default', 'Meaning'], rows)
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

const PARTS: Record<string, () => string> = {
  config: () => keyTable(configSchema),
  routes: () => keyTable(routeSchema),
  tools: toolSections,
  result: resultFields,
  connector: () =>
    `${steps.numbered(steps.connectorSteps('oauth'))}\n\nWith OpenAI's tunnel there is no consent page, and step 2 differs. ${CHATGPT_STEPS.en.connection.tunnel}`,
  chat: () => steps.numbered(steps.chatSteps()),
  approvals: () => CHATGPT_STEPS.en.approvals,
  refresh: () => CHATGPT_STEPS.en.refreshTools,
  commands: () => commandSections(createProgram()).join('\n\n'),
}

export const PAGES: URL[] = ['config.md', 'cli.md', 'agent-reference.md', 'connect.md'].map(
  (name) => new URL(`../../docs/${name}`, import.meta.url),
)

/** The page as it should be. */
export function regenerate(page: URL): string {
  return readFileSync(page, 'utf8').replace(
    /(<!-- npm run docs: (\w+) -->\n).*?(<!-- end -->)/gs,
    (_all, start, name, end) => `${start}\n${PARTS[name]?.()}\n\n${end}`,
  )
}
