// The parts of docs/ that are written from the code. Each stands between two marks in a page that is otherwise prose.

import { globSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Command } from 'commander'
import type { z } from 'zod'
import { PACKAGE_ROOT } from '../../src/base/package-info.ts'
import { createProgram } from '../../src/cli/program.ts'
import { configSchema } from '../../src/config/config-files.ts'
import { routeSchema } from '../../src/config/routes.ts'
import { keyName, listKeys } from '../../src/config/schema-errors.ts'
import * as steps from '../../src/contract/chatgpt-steps.ts'
import { startMessage, wakeMessage } from '../../src/contract/prompts.ts'
import { CHATGPT_STEPS } from '../../src/contract/words/chatgpt-steps.ts'
import type { Language } from '../../src/contract/words/language.ts'
import { resultFields, toolSections } from './agents.ts'
import { brainTools } from './brain.ts'
import { errorTable, stateTable } from './errors.ts'
import { limitTable } from './limits.ts'
import { code, table, valueText } from './markdown.ts'

const quoted = (text: string): string => text.replace(/^.*/gm, (line) => `> ${line}`.trimEnd())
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

const PARTS: Record<string, (language: Language) => string> = {
  config: () => keyTable(configSchema),
  routes: () => keyTable(routeSchema),
  tools: toolSections,
  result: resultFields,
  connector: (language) => steps.numbered(steps.connectorSteps('oauth', language)),
  tunnelConnector: () =>
    `When you add the connector in ChatGPT, one step differs. ${CHATGPT_STEPS.en.connection.tunnel}`,
  chat: (language) => steps.numbered(steps.chatSteps(language)),
  approvals: (language) => CHATGPT_STEPS[language].approvals,
  refresh: () => CHATGPT_STEPS.en.refreshTools,
  commands: () => commandSections(createProgram()).join('\n\n'),
  limits: () => limitTable('LIMITS'),
  publicLimits: () => limitTable('PUBLIC_LIMITS'),
  errors: errorTable,
  states: stateTable,
  startMessage: () => quoted(startMessage('…')),
  wakeMessage: () => quoted(wakeMessage()),
  brainTools,
}

const DOCS = join(PACKAGE_ROOT, 'docs')
const MARKED = /(<!-- npm run docs: (\w+) -->\n).*?(<!-- end -->)/gs

/** Every page that has a generated part. */
export const PAGES: string[] = globSync('**/*.md', { cwd: DOCS })
  .map((name) => join(DOCS, name))
  .filter((page) => readFileSync(page, 'utf8').match(MARKED))

/** The page as it should be. */
export function regenerate(page: string): string {
  return readFileSync(page, 'utf8').replace(MARKED, (_all, start, name, end) => {
    const part = PARTS[name]
    if (!part) throw new Error(`${page} asks for the part "${name}", which scripts/docs/reference.ts lacks.`)
    return `${start}\n${part(page.endsWith('.zh.md') ? 'zh' : 'en')}\n\n${end}`
  })
}
