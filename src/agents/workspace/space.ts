import { lstatSync, readdirSync, rmdirSync } from 'node:fs'
import { rm, unlink } from 'node:fs/promises'
import { attempt } from '../../base/attempt.ts'
import { unlocking } from '../../base/write-file.ts'
import { giveWay } from './pace.ts'
import { childOf, childrenOf, onDisk, statOf } from './paths.ts'

const BLOCK_BYTES = 512
const UNLINKS_AT_ONCE = 256
const WITH_TYPES = { encoding: 'latin1', withFileTypes: true } as const

/** What the files below a folder take on disk. Links are not followed. */
export async function bytesIn(folder: string): Promise<number> {
  let bytes = 0
  const waiting = ['']
  for (let path = waiting.pop(); path !== undefined; path = waiting.pop()) {
    await giveWay()
    const stats = statOf(folder, path)
    if (!stats?.isDirectory()) bytes += (stats?.blocks ?? 0) * BLOCK_BYTES
    else for (const child of attempt(() => childrenOf(folder, path)) ?? []) waiting.push(child)
  }
  return bytes
}

/**
 * Deletes what it can below a folder, a few files at a time. `rm` begins on all of them at once, and their ends then
 * fill the thread for a long while.
 */
async function emptyAtPace(folder: string): Promise<void> {
  const folders = attempt(() => lstatSync(folder).isDirectory()) ? [''] : []
  const unlinks: Promise<unknown>[] = []
  for (const path of folders) {
    await giveWay()
    for (const entry of attempt(() => readdirSync(onDisk(folder, path), WITH_TYPES)) ?? []) {
      const child = childOf(path, entry.name)
      if (entry.isDirectory()) folders.push(child)
      else unlinks.push(unlink(onDisk(folder, child)).catch(() => {}))
      if (unlinks.length === UNLINKS_AT_ONCE) await Promise.all(unlinks.splice(0))
    }
  }
  await Promise.all(unlinks)
  for (const path of folders.slice(1).reverse()) {
    await giveWay()
    attempt(() => rmdirSync(onDisk(folder, path)))
  }
}

/** Removes a folder of any size, without holding the daemon's thread. */
export async function remove(path: string): Promise<void> {
  await emptyAtPace(path)
  const removal = (): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 5 })
  await removal().catch(async (error) => {
    if (error.code !== 'EACCES') throw error
    for (const _ of unlocking(path)) await giveWay()
    await removal()
  })
}
