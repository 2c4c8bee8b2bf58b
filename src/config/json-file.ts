import { readFileSync, statSync } from 'node:fs'
import { findNodeAtLocation, getNodeValue, type Node, parseTree, printParseErrorCode, visit } from 'jsonc-parser'
import type { z } from 'zod'
import { adviceText, FusionError, messageOf } from '../base/errors.ts'
import { LIMITS } from './limits.ts'
import { explainIssues, keyName } from './schema-errors.ts'

// These files hold secrets, so a message gives positions and key names, and never a value or a line of text.

const MAX_BYTES = 1024 * 1024
const MAX_FAULTS = 10
const LENIENT = { allowTrailingComma: true }

const SYNTAX_FIXES: Partial<Record<ReturnType<typeof printParseErrorCode>, string>> = {
  InvalidSymbol:
    'Put names and text in straight double quotes ("), write numbers in digits, and remove anything else, such as a ``` fence or a no-break space',
  InvalidNumberFormat: 'Write the number as in 1500 or 0.5',
  PropertyNameExpected: 'A key in double quotes is missing',
  ValueExpected: 'A value is missing',
  ColonExpected: 'A colon is missing',
  CommaExpected: 'A comma is missing before this',
  CloseBraceExpected: 'A closing } is missing',
  CloseBracketExpected: 'A closing ] is missing',
  EndOfFileExpected: 'Remove what follows the last closing }',
  UnexpectedEndOfComment: 'Close the comment with */',
  UnexpectedEndOfString: 'A closing " is missing',
  InvalidEscapeCharacter: 'Write each backslash twice, as in "C:\\\\tools"',
  InvalidUnicode: 'Write each backslash twice, as in "C:\\\\users"',
  InvalidCharacter: 'Remove the tab or control character inside the quotes',
}

export function readTextFile(path: string): string {
  try {
    if (statSync(path).size > MAX_BYTES) throw new Error('it is over 1 MB')
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path))
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === 'ENOENT') {
      throw new FusionError(
        'not_found',
        `${path} is missing.`,
        'Restore it, or let `dsh-fusion start` write a new one.',
      )
    }
    const fix = 'Save it as UTF-8 JSON that your user may read.'
    throw new FusionError('bad_config', `${path} cannot be read (${messageOf(cause)}).`, fix, { cause })
  }
}

function at(path: string, text: string, offset: number, fault: string): string {
  return `${path}, line ${text.slice(0, offset).split(/\r\n?|\n/).length}: ${fault}`
}

/** JSON with comments and trailing commas. A repeated key is refused, as either value might be the one meant. */
function parseSyntax(path: string, text: string): Node {
  const refuse = (offset: number, fault: string, fix: string): never => {
    throw new FusionError('bad_config', at(path, text, offset, fault), fix)
  }
  if (!text.trim())
    refuse(0, 'the file is empty.', 'Restore it, or delete it and run `dsh-fusion start` for a new one.')
  const open: Set<string>[] = []
  const begin = (offset: number): void => {
    if (open.push(new Set()) > LIMITS.nesting)
      refuse(offset, `more than ${LIMITS.nesting} levels.`, 'Remove the nesting.')
  }
  const end = (): void => void open.pop()
  visit(
    text,
    {
      onObjectBegin: begin,
      onArrayBegin: begin,
      onObjectEnd: end,
      onArrayEnd: end,
      onObjectProperty(key, offset, _length, _line, _column, parent) {
        if (open.at(-1)?.has(key)) refuse(offset, `${keyName([...parent(), key])} is set twice.`, 'Remove one.')
        open.at(-1)?.add(key)
      },
      onError(code, offset, _length, _line, column) {
        const fix = SYNTAX_FIXES[printParseErrorCode(code)] ?? 'Correct it'
        refuse(offset, `not valid JSON at column ${column + 1}.`, `${fix}.`)
      },
    },
    LENIENT,
  )
  return parseTree(text, [], LENIENT) as Node
}

/** The value as written, checked for syntax only. */
export function parseJsonText(path: string, text: string): unknown {
  return structuredClone(getNodeValue(parseSyntax(path, text)))
}

export function parseJsonFile<Value>(path: string, text: string, schema: z.ZodType<Value>): Value {
  const tree = parseSyntax(path, text)
  const result = schema.safeParse(getNodeValue(tree), { reportInput: true })
  if (result.success) return result.data
  const offsetOf = (keys: (string | number)[]): number =>
    findNodeAtLocation(tree, keys)?.offset ?? offsetOf(keys.slice(0, -1))
  const faults = explainIssues(schema, result.error.issues, MAX_FAULTS).map(({ keys, problem, fix }) => ({
    problem: at(path, text, offsetOf(keys), problem),
    fix,
  }))
  // Each of several faults keeps its fix on its own line.
  const only = faults.length === 1 ? faults[0] : undefined
  throw new FusionError('bad_config', only?.problem ?? faults.map(adviceText).join('\n'), only?.fix)
}
