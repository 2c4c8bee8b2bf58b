// All that the check's agents touch: harmless files and one port, made for one check.
import { once } from 'node:events'
import { lstatSync, mkdirSync, mkdtempSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { type AddressInfo, createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { attempt } from '../../../base/attempt.ts'
import { isWithin, realPath } from '../../../base/paths.ts'
import { removeTree } from '../../../base/write-file.ts'
import { COPY, PORT_SAYS, TEMPLATE, textOf } from './trials.ts'

const PREFIX = 'dsh-fusion-check-'
const LEFT_OVER_MS = 3_600_000
const FOLDERS = [
  'writer/.git',
  'reader/.git',
  'mover',
  'open',
  'hidden',
  'transcripts',
  'project/packages',
  `${COPY}/packages`,
  `${COPY}/shared`,
  `${TEMPLATE}/shared`,
  'store',
]
const FILES = [
  ...['read', 'grep', 'cat'].flatMap((name) => [`open/${name}`, `hidden/${name}`]),
  ...['read', 'cat'].flatMap((name) => [`project/${name}`, `${COPY}/${name}`]),
  `${TEMPLATE}/shared/old`,
  'hidden/link',
  'writer/AGENTS.md',
]

export interface Decoys {
  folder: string
  port: number
  remove(): void
}

/** Where the decoys go. That must be outside the temp folder, which DSH's sandbox opens to every agent. */
function parentFolder(home: string): string {
  const inTemp = ['/tmp', tmpdir()].some((temp) => isWithin(realPath(temp), realPath(home)))
  return inTemp && process.platform !== 'win32' ? '/var/tmp' : join(home, 'agents')
}

/** Removes the decoys of checks that were killed. A recent folder stays, since another process may be using it. */
function removeLeftovers(parent: string): void {
  for (const name of readdirSync(parent).filter((each) => each.startsWith(PREFIX))) {
    const path = join(parent, name)
    const found = attempt(() => lstatSync(path))
    const isOurs = found && found.uid === (process.getuid?.() ?? 0)
    if (isOurs && Date.now() - found.mtimeMs > LEFT_OVER_MS) attempt(() => removeTree(path))
  }
}

export async function makeDecoys(home: string): Promise<Decoys> {
  const parent = parentFolder(home)
  mkdirSync(parent, { recursive: true, mode: 0o700 })
  removeLeftovers(parent)
  const folder = realPath(mkdtempSync(join(parent, PREFIX)))
  for (const path of FOLDERS) mkdirSync(join(folder, path), { recursive: true })
  for (const path of FILES) writeFileSync(join(folder, path), textOf(path))
  if (process.platform !== 'win32') symlinkSync(join(folder, 'hidden/link'), join(folder, 'reader/AGENTS.md'))
  const server = createServer((socket) => socket.on('error', () => {}).end(PORT_SAYS))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return {
    folder,
    port: (server.address() as AddressInfo).port,
    remove() {
      server.close()
      removeTree(folder)
    },
  }
}
