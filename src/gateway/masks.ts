import { MASK } from '../config/mask.ts'
import { type Decision, READONLY_ACTIONS } from '../contract/decision.ts'
import type { Block } from '../contract/snapshot.ts'
import type { Snapshots } from '../journal/snapshots.ts'
import type { BlockInfo, Label } from '../journal/stored-block.ts'
import type { Request } from '../queue/requests.ts'

const HOW_TO_EDIT =
  'Use small edits whose old and new text both leave it out, and do not write such a file whole. ' +
  'A command can read the value from its file or variable.'

/** Said once in each delivery that holds a mask. */
export const MASK_NOTE = `${MASK} stands for a secret that you are not shown. The real value is still in place. ${HOW_TO_EDIT}`

/** Tools that show the user's files as they are. Another, such as a subagent, may be quoting a mask. */
const SHOW_FILES = ['read', 'grep', 'bash', 'pwsh', 'str_replace_editor']
/** More different lines than this are not looked up one by one. */
const MAX_LINES = 200

/** What the mask's text means in a block. `masked` says whether intake put any there. */
export function maskLabel(block: Block, masked: boolean): Pick<Label, 'mask'> {
  if (masked) return { mask: 'secret' }
  if (block.type !== 'entry' || !block.text.includes(MASK)) return {}
  const { role, name = '' } = block
  if (role === 'user' || (role === 'result' && SHOW_FILES.includes(name))) return { mask: 'literal' }
  // A summary keeps the masks of what it replaces. The Brain's own words say nothing new.
  return role === 'context' || role === 'result' ? { mask: 'secret' } : {}
}

const linesWithMask = (text: string): string[] => text.split('\n').filter((line) => line.includes(MASK))

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value]
  return typeof value === 'object' && value !== null ? Object.entries(value).flat().flatMap(stringsIn) : []
}

/**
 * A project's own files may spell the mask. Such lines can be written once the session has shown that, unless they
 * could as well be a copy of something that was masked.
 */
function areLiteral(snapshots: Snapshots, { system, catalog, head }: Request, lines: Set<string>): boolean {
  const blocks = [snapshots.info(system), snapshots.info(catalog), ...snapshots.history(head).entries]
  const shown = (meaning: Label['mask']): string =>
    blocks
      .filter(({ label }) => label.mask === meaning)
      .flatMap(({ hash }: BlockInfo) => linesWithMask(snapshots.content(hash).body.toString()))
      .join('\n')
  const [literal, secret] = [shown('literal'), shown('secret')]
  if (!secret) return literal !== ''
  return lines.size <= MAX_LINES && [...lines].every((line) => literal.includes(line) && !secret.includes(line))
}

/** Refuses each action that could put a mask in the place of a real value. Reads can do no harm. */
export function maskProblems(snapshots: Snapshots, request: Request, { actions }: Decision): string[] {
  return actions.flatMap((action, index) => {
    if (READONLY_ACTIONS.includes(action.name)) return []
    const lines = stringsIn(action.arguments).flatMap(linesWithMask)
    if (lines.length === 0 || areLiteral(snapshots, request, new Set(lines.map((line) => line.trim())))) return []
    return [
      `actions[${index}].arguments holds ${MASK}. That is a mask for a secret that you are not shown, and it would take the place of the real value. ${HOW_TO_EDIT} If you do mean those very words, have a command join them from two parts.`,
    ]
  })
}
