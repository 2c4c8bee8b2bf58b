// What an agent is told of its copy, and what its result says of it.

import { layersOf, templateOf, type View } from '../../contract/copy-view.ts'
import { changedBeneath } from './left-out.ts'
import { MARKER } from './merge.ts'
import { pathIn } from './paths.ts'
import { type CopyRecord, cwdInCopy } from './records.ts'
import { shown } from './report.ts'
import type { Sentences } from './words.ts'
import { listed } from './words.ts'

interface Facts {
  view: View
  /** The files that the copy has without another agent's changes. */
  unfinished: string[]
  /** The files in conflict. */
  unsettled: string[]
}

export function noteForAgent(record: CopyRecord, { view, unfinished, unsettled }: Facts): string {
  const { copy } = record
  const layers = layersOf(copy).flatMap(({ at }) => pathIn(copy, at) || [])
  const sameNames = 'Where the task names a path in that folder, use the same path in yours.'
  const ofView: Record<View, string> = {
    placed: 'Your commands and file tools find your copy at both paths.',
    hidden: `${sameNames} That folder is closed to you, so a build folder or a virtual environment that has stored its path fails. Make a new one.`,
    exposed: `${sameNames} A build folder or a virtual environment that has stored that path would test those files and not yours, so make a new one.`,
  }
  return [
    `You work in ${cwdInCopy(record)}, your own copy of ${record.cwd}. ${ofView[view]}`,
    'Your files are merged back later, and your commits are not.',
    layers.length > 0 &&
      `These are mount points, which you can empty but not remove: ${listed(shown(record, layers))}.`,
    templateOf(copy) && 'To rename a folder of the project, use `mv`, since `git mv` fails on one here.',
    unfinished.length > 0 &&
      `Your copy lacks what another agent is still changing in: ${listed(shown(record, unfinished))}.`,
    unsettled.length > 0 &&
      `Your earlier work conflicts with changes made there since, in: ${shown(record, unsettled).join(', ')}.` +
        ` Settle each: a text file has both sides after a line "${MARKER}", and any other file has only yours.`,
  ]
    .filter(Boolean)
    .join(' ')
}

/** Why a command in the copy may have read the user's files in place of the copy's, if it may have. */
export async function doubtsAbout(record: CopyRecord): Promise<Sentences> {
  const { root, copy, made } = record
  const changed = await changedBeneath({ root, path: copy }, made?.base.leftOut ?? [])
  return (say, language) => [
    made?.view === 'exposed' && say.exposed,
    changed.length > 0 && say.changedBeneath(listed(shown(record, changed), language)),
  ]
}
