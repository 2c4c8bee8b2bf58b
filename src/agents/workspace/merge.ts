import { copyFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { blobOf, type Change, isPlain, modeOf, unpack, type Version } from './changes.ts'
import type { GitStore } from './git.ts'

/** How a conflict's first marker line starts. */
export const MARKER = '<<<<<<< folder'

interface Merged {
  /** With a conflict: the text with markers, or undefined where the file is no text on both sides. */
  version?: Version
  conflict: boolean
}

/** What a file that is `now` becomes when it gets a change that was made to another version of it. */
export async function merge(git: GitStore, now: Version, { from, to }: Change): Promise<Merged> {
  if (now === from || now === to) return { version: to, conflict: false }
  if (from === to) return { version: now, conflict: false }
  if (!isPlain(now) || !isPlain(to)) return { conflict: true }
  const base = isPlain(from) ? from : null
  const pick = (part: (version: string) => string): string | undefined => {
    if (part(now) === part(to) || (base && part(base) === part(now))) return part(to)
    return base && part(base) === part(to) ? part(now) : undefined
  }
  const [mode, blob] = [pick(modeOf), pick(blobOf)]
  if (!mode) return { conflict: true }
  if (blob) return { version: `${mode} ${blob}`, conflict: false }
  return git.inScratch(async (scratch) => {
    const blobs = await unpack(git, [now, base, to], scratch)
    const [result, empty] = [join(scratch, 'result'), join(scratch, 'empty')]
    copyFileSync(join(blobs, blobOf(now)), result)
    writeFileSync(empty, '')
    const files = [result, base ? join(blobs, blobOf(base)) : empty, join(blobs, blobOf(to))]
    const labels = ['folder', 'base', 'agent'].flatMap((label) => ['-L', label])
    // The exit code counts the conflicts up to 127, and is higher for a binary file.
    const { code } = await git.run(['merge-file', ...labels, ...files], { accepts: () => true })
    if (code > 127) return { conflict: true }
    return { version: `${mode} ${await git.line(['hash-object', '-w', '--no-filters', result])}`, conflict: code > 0 }
  })
}
