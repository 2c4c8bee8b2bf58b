// An isolated copy: the checkpoint's files, a repository of its own, and what the checkpoint left out.
import { randomUUID } from 'node:crypto'
import { existsSync } from 'node:fs'
import { mkdir, rename } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { isWithin } from '../../base/paths.ts'
import { holdsWork } from '../../contract/agents.ts'
import { borrowedFolder, layersFolder, layersOf, templateOf, toCopy } from '../../contract/copy-view.ts'
import { makeLayer } from '../../contract/holder.ts'
import { acceptTimes, checkOut, checkOutOver, filesOf } from './checkout.ts'
import type { Checkpoint, Checkpoints } from './checkpoints.ts'
import type { Folders } from './folders.ts'
import type { GitStore } from './git.ts'
import { filesInBoth, layOver } from './layered.ts'
import { borrow, type Layout, provide } from './left-out.ts'
import { giveWay } from './pace.ts'
import { asText, childOf, isBehindLink, isVacant, onDisk, pathIn, statOf } from './paths.ts'
import { productsOf } from './products.ts'
import type { CopyRecord, WorkRecord } from './records.ts'
import { copyRepository } from './repository.ts'
import { remove } from './space.ts'
import type { Match } from './templates.ts'
import { asUserHas, type Dating, date, isSameTime } from './times.ts'

async function removeCopy(checkpoints: Checkpoints, copy: string): Promise<void> {
  checkpoints.forget(copy)
  await remove(dirname(copy))
}

/** Whether an agent has a copy whose work has landed, and that has no products. */
export function hasSpentCopy(record: WorkRecord): record is CopyRecord {
  const isSpent = !holdsWork(record) && productsOf(record).length === 0
  return Boolean(record.copy && isSpent && existsSync(dirname(record.copy)))
}

export async function removeSpentCopy(checkpoints: Checkpoints, record: WorkRecord): Promise<void> {
  if (hasSpentCopy(record)) await removeCopy(checkpoints, record.copy)
}

interface Order extends Layout {
  /** The agent's folder. */
  cwd: string
  /** Paths outside the checkpoint that move over from the copy that this one replaces. */
  carried: string[]
  /** The files that the checkpoint has otherwise than the folder. */
  altered: Set<string>
  /** Whether work will be put on top, which may hold something that was built in the earlier copy. */
  hasWork: boolean
  /** When the checkpoint was begun. */
  at: number
}

/** The copy that is being replaced, and the template that it lay over. */
interface Previous {
  folder: string
  template: string | undefined
}

/**
 * A file gets the time that the user's has. But it keeps the present time, and so is built again, unless all the output
 * in the copy can only have been made from this content.
 */
function datingAfter({ folder, template }: Previous, users: Dating): Dating {
  return (path) => {
    const stats = users(path)
    const before = statOf(folder, path) ?? (template ? statOf(template, path) : undefined)
    return isSameTime(stats, before) ? stats : undefined
  }
}

/** Writes the checkpoint's files, or only those that its template has otherwise. Returns those with the present time. */
async function writeFiles(
  folders: Folders,
  from: Checkpoint,
  order: Order,
  { previous, match }: { previous: Previous; match: Match | undefined },
): Promise<string[]> {
  const { path: copy, carried, hasWork } = order
  const hasEarlierOutput = hasWork || carried.length > 0
  const dating = hasEarlierOutput ? datingAfter(previous, asUserHas(order)) : asUserHas(order)
  if (!match) {
    await checkOut(folders, from, copy)
    const fresh = await date(copy, await filesOf(folders.git, from), dating)
    await acceptTimes(folders, copy)
    return fresh
  }
  const { template, changes, own, gone } = match
  if (hasEarlierOutput) {
    // Over the same template, only a file that the earlier copy had of its own can have had another time.
    const isSame = previous.template === template.folder
    const doubtful = isSame ? await filesInBoth(previous.folder, template.folder) : await filesOf(folders.git, from)
    for (const path of doubtful) {
      await giveWay()
      if (!gone.has(path) && !dating(path)) own.add(path)
    }
  }
  await checkOutOver(folders, from, copy, { below: template.folder, changes, paths: [...own] })
  return date(copy, [...own], dating)
}

async function copyRepositories(git: GitStore, from: Checkpoint, { root, path: copy }: Order): Promise<void> {
  for (const path of ['', ...from.repositories].filter((one) => !isBehindLink(copy, childOf(one, '.git')))) {
    const [checkout, target] = [join(root, asText(path)), join(copy, asText(path))]
    await copyRepository(git, { checkout, copy: target }, (objects) => borrow(copy, objects))
  }
}

/** `layered` are the folders that were layers in the earlier copy. */
async function provideLeftOut(from: Checkpoint, order: Order, layered: Set<string>): Promise<void> {
  const { root, path: copy, carried } = order
  for (const path of from.leftOut.filter((one) => !isBehindLink(copy, one))) {
    await provide(order, path, layered.has(join(copy, asText(path))))
  }
  // What the agent wrote in a folder that the user has since removed stays a layer, for when that folder is back.
  for (const path of order.view === 'placed' ? new Set(carried) : []) {
    const at = join(copy, asText(path))
    if (!layered.has(at) || statOf(root, path) || isBehindLink(copy, path)) continue
    if (statOf(copy, path)?.isDirectory()) makeLayer(join(layersFolder(copy), randomUUID()), { upper: at, at })
  }
}

/** The copy has its parent folder to itself. Returns the files that have the present time, and not the user's. */
export async function makeCopy(folders: Folders, from: Checkpoint, order: Order): Promise<string[]> {
  const { git, templates } = folders
  const { root, path: copy, carried } = order
  const previous: Previous = { folder: `${copy}.previous`, template: templateOf(copy)?.folder }
  await mkdir(dirname(copy), { recursive: true, mode: 0o700 })
  if (existsSync(previous.folder)) await remove(copy)
  else if (existsSync(copy)) await rename(copy, previous.folder)
  await remove(borrowedFolder(copy))
  // They go last, so that after a crash it is still known which folders have only what the agent wrote.
  const earlierLayers = layersOf(copy)
  await mkdir(copy)
  // The agent's folder is among them so that the way to it is made of folders.
  const repositories = [pathIn(root, order.cwd), ...from.repositories].map((path) => childOf(path, '.git'))
  const vacant = [...carried, ...from.leftOut, ...repositories]
  // A copy stays where it began when the state folder is moved, and its template would then seem unused.
  const mayShare = order.view === 'placed' && isWithin(folders.copies, copy)
  const match = mayShare ? await templates.match(from, { ...order, vacant }) : undefined
  const fresh = await writeFiles(folders, from, order, { previous, match })
  for (const path of carried) {
    if (!isVacant(copy, path) || isBehindLink(previous.folder, path) || !statOf(previous.folder, path)) continue
    await mkdir(dirname(join(copy, asText(path))), { recursive: true })
    await rename(onDisk(previous.folder, path), onDisk(copy, path))
  }
  const layered = new Set(earlierLayers.map(({ at }) => at))
  const additions = [copyRepositories(git, from, order), provideLeftOut(from, order, layered)]
  // Both end first, so that neither goes on writing after a failure.
  await Promise.allSettled(additions)
  await Promise.all(additions)
  await mkdir(toCopy(order, order.cwd), { recursive: true })
  for (const { layer } of earlierLayers) await remove(layer)
  await remove(previous.folder)
  if (match) await layOver(folders, copy, match)
  return fresh
}
