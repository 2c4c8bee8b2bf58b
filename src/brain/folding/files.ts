// Which files a history reads and writes, and so which of its texts no longer show a file as it is.
import { posix } from 'node:path'
import { SHELLS } from '../../contract/exit-code.ts'
import { PATCHED_FILES } from '../../gateway/gist.ts'
import type { History, Numbered } from '../history.ts'
import { Command } from './commands.ts'

/** One action on one file. A `read` and a `write` show the file's text, and an `edit` only what it changes. */
export interface Touch {
  path: string
  kind: 'read' | 'write' | 'edit'
  /** Whether it reads only a range of lines. */
  isPart: boolean
  action: Numbered
  /** The entry that has the text: a read's result, or else the action. */
  holder: Numbered
}

/** Why a text may no longer be the file's. `by` are the numbers of the later entries. */
export interface Staleness {
  cause: 'written' | 'command' | 'read' | 'printed'
  by: number[]
}

const EDITOR_KINDS: Record<string, Touch['kind']> = { view: 'read', create: 'write' }
const FILE_ACTIONS = ['read', 'write', 'edit', 'str_replace_editor', 'apply_patch']

const isAbsolute = (path: string): boolean => /^([a-z]:)?\//i.test(path)
const tidy = (path: string): string => posix.normalize(path.trim().replaceAll('\\', '/'))

function touchesOf(name: string, values: Record<string, unknown>): Pick<Touch, 'path' | 'kind' | 'isPart'>[] {
  if (name === 'apply_patch') {
    return (String(values.input).match(PATCHED_FILES) ?? []).map((path) => ({ path, kind: 'edit', isPart: false }))
  }
  const path = values.file_path ?? values.path
  const kind =
    name === 'str_replace_editor' ? (EDITOR_KINDS[String(values.command)] ?? 'edit') : (name as Touch['kind'])
  const isPart = Number(values.offset) > 1 || Boolean(values.limit ?? values.view_range)
  return typeof path === 'string' ? [{ path, kind, isPart }] : []
}

export const pathOf = (file: Touch[]): string => file[0]?.path ?? ''

export class Files {
  /** Each file's touches, oldest first. The file that was touched last comes first. */
  readonly all: Touch[][]
  /** The commands that the history ran, oldest first. */
  readonly commands: { action: Numbered; command: Command }[] = []
  /** By the number of a command's action. */
  readonly #printedBy = new Map<number, string[]>()
  readonly #project: string | null
  readonly #byName = new Map<string, Touch[][]>()
  readonly #byHolder = new Map<number, { touch: Touch; file: Touch[] }>()

  /** `project` is the session's folder, where it is known. */
  constructor(history: History, project: string | null) {
    this.#project = project && `${tidy(project).replace(/\/$/, '')}/`
    for (const action of history.withRole('action')) {
      const { name = '' } = action.block.label
      const [result] = history.resultsOf(action)
      if (SHELLS.includes(name) || name === 'run_code') {
        const values = history.argumentsOf(action)
        const command = new Command(String(values.command ?? values.code))
        this.commands.push({ action, command })
        this.#printedBy.set(action.number, command.printed)
      } else if (FILE_ACTIONS.includes(name) && !result?.block.label.failed) {
        for (const touch of touchesOf(name, history.argumentsOf(action))) {
          const holder = touch.kind === 'read' ? result : action
          if (holder) this.#add({ ...touch, path: this.#withinProject(touch.path), action, holder })
        }
      }
    }
    const lastTouch = (file: Touch[]): number => file.at(-1)?.action.number ?? 0
    this.all = [...this.#byName.values()].flat().sort((a, b) => lastTouch(b) - lastTouch(a))
  }

  /** What an entry holds of a file, and all touches of that file. */
  heldBy({ number }: Numbered): { touch: Touch; file: Touch[] } | undefined {
    return this.#byHolder.get(number)
  }

  /** For an entry that shows a file's text. */
  staleness(entry: Numbered): Staleness | undefined {
    const { touch, file = [] } = this.heldBy(entry) ?? {}
    if (!touch) return this.#stalenessOfOutput(entry)
    if (touch.kind === 'edit') return undefined
    const later = file.slice(file.indexOf(touch) + 1)
    const writes = later.filter(({ kind }) => kind !== 'read')
    if (writes.length > 0) return { cause: 'written', by: writes.map(({ action }) => action.number) }
    const writer = this.#writerOf(posix.basename(touch.path), touch.action.number)
    if (writer) return { cause: 'command', by: [writer.number] }
    const read = later.findLast(({ isPart }) => !isPart)
    const differs = read && read.holder.block.hash !== entry.block.hash
    return differs ? { cause: 'read', by: [read.holder.number] } : undefined
  }

  /** A command or a script can show a file too, as `cat` does. */
  #stalenessOfOutput({ action = 0 }: Numbered): Staleness | undefined {
    const printed = this.#printedBy.get(action) ?? []
    const writers = printed.flatMap((name) => {
      const touches = (this.#byName.get(name) ?? []).flat()
      const writes = touches.filter((touch) => touch.kind !== 'read' && touch.action.number > action)
      return [...writes.map((touch) => touch.action), this.#writerOf(name, action)]
    })
    const by = [...new Set(writers.flatMap((writer) => writer?.number ?? []))].sort((a, b) => a - b)
    return by.length > 0 ? { cause: 'printed', by } : undefined
  }

  /** The last command after an entry that may have written a file of this name. */
  #writerOf(name: string, after: number): Numbered | undefined {
    return this.commands.findLast(({ action, command }) => action.number > after && command.mayWrite(name))?.action
  }

  #withinProject(path: string): string {
    const tidied = tidy(path)
    return this.#project && tidied.startsWith(this.#project) ? tidied.slice(this.#project.length) : tidied
  }

  /** A whole path and a relative one are taken for one file if they end alike, since the folder may not be known. */
  #add(touch: Touch): void {
    const name = posix.basename(touch.path)
    const endsIn = (whole: string, end: string): boolean => isAbsolute(whole) && whole.endsWith(`/${end}`)
    const files = this.#byName.get(name) ?? []
    const file =
      files.find((file) => pathOf(file) === touch.path) ??
      files.find((file) => endsIn(pathOf(file), touch.path) || endsIn(touch.path, pathOf(file))) ??
      []
    if (file.length === 0) this.#byName.set(name, [...files, file])
    file.push(touch)
    this.#byHolder.set(touch.holder.number, { touch, file })
  }
}
