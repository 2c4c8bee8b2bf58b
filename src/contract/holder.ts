// Bubblewrap builds a new sandbox for each command. What a run's commands must share, its private network and its
// layers, belongs to a holder: an idle process, in whose namespaces each of those sandboxes is built.
//
// A layer is an overlay mount, which shows a folder of the user's and keeps what is written to it somewhere else.
// The holder mounts it with `mount`, since most systems' bubblewrap has no `--overlay`.
import { spawn, spawnSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import which from 'which'
import { attempt } from '../base/attempt.ts'

const DEADLINE_MS = 10_000
const IS_ROOT = process.getuid?.() === 0
const NAMESPACES = [...(IS_ROOT ? [] : ['--user', '--preserve-credentials']), '--mount']
const AS_USER = IS_ROOT ? [] : ['--unshare-user', '--uid', `${process.getuid?.()}`, '--gid', `${process.getgid?.()}`]
const OPTIONS = [
  // In a user namespace, overlays may keep their notes only in the user's own extended attributes.
  ...(IS_ROOT ? [] : ['userxattr']),
  // Whatever the system's defaults, `upper` then holds whole files under their own names.
  'index=off,metacopy=off,redirect_dir=nofollow',
  'lowerdir=lower,upperdir=upper,workdir=work',
].join()

/**
 * The holder's script, whose arguments are layers. All are mounted before any is moved to its place, since one may
 * cover the `upper` of another. It ends with its input, and so with the process that started it, however that dies.
 */
function scriptFor(layers: string[], options: string, earlier: Earlier | undefined): string {
  const each = (step: (layer: string, at: number) => string | false | undefined): string[] =>
    layers.flatMap((layer, at) => {
      const command = step(layer, at)
      return command ? `cd "\${${at + 1}}" && ${command}` : []
    })
  const isInherited = (layer: string): boolean => Boolean(earlier?.holder.mounted.includes(layer))
  const isKept = (layer: string): boolean => isInherited(layer) && !earlier?.stale.includes(layer)
  // The kernel's folders in `work` have mode 0, and could not be deleted later.
  const mount = `mount -n -t overlay -o ${options} overlay staged && chmod -R u+rwx work`
  return [
    ...each((layer) => isInherited(layer) && (isKept(layer) ? 'mount -n --move at staged' : 'umount -n -l at')),
    ...each((layer) => !isKept(layer) && mount),
    ...each((_, at) => `mount -n --move staged at && echo "mounted ${at}"`).reverse(),
    'cd /; echo "ready $$"; read -r _',
  ].join('\n')
}

export interface Holder {
  /** The layers that could be mounted. */
  mounted: string[]
  /** Puts a command into the holder's namespaces. */
  enter: string[]
  /** What a bubblewrap that was put there needs, so that its command is the user again. */
  asUser: string[]
  /** A path by which this process reaches `path` as the holder sees it. */
  reach(path: string): string
  isAlive(): boolean
  /** Returns once the holder has let go of its mounts. */
  stop(): void
}

/**
 * Makes the folder of a layer. `lower` is what it shows, `upper` takes what is written, and `at` is where it is mounted.
 * Each is a link, so that no path has to be spelled in mount options, or else a new folder.
 */
export function makeLayer(layer: string, places: { lower?: string; upper?: string; at?: string }): void {
  for (const name of ['work', 'staged']) mkdirSync(join(layer, name), { recursive: true, mode: 0o700 })
  for (const name of ['lower', 'upper', 'at'] as const) {
    const place = places[name]
    if (place) symlinkSync(place, join(layer, name))
    else mkdirSync(join(layer, name), { recursive: true })
  }
}

/** Blocks, since DSH 0.1 wants a command's sandbox without waiting. A holder starts in about 15 ms. */
function waitUntil(isDone: () => boolean): void {
  const [cell, end] = [new Int32Array(new SharedArrayBuffer(4)), performance.now() + DEADLINE_MS]
  while (!isDone() && performance.now() < end) Atomics.wait(cell, 0, 0, 1)
}

/** Whether bubblewrap runs in a holder's namespaces, which AppArmor may forbid. Unset until that has been tried. */
let canNest: boolean | undefined

/**
 * A holder of the same layers, whose network and mounts a new one shares. Only the `stale` layers are mounted anew. A
 * second mount of a layer breaks the first, in which a command may still be running.
 */
interface Earlier {
  holder: Holder
  stale: string[]
}

interface HolderOptions {
  network: boolean
  earlier?: Earlier
  /** Its layers never wait for the disk, and each can be mounted only once. */
  isVolatile?: boolean
}

/** Undefined where the system allows no holder. A layer must come before any that lies around it. */
export function startHolder(layers: string[], { network, earlier, isVolatile }: HolderOptions): Holder | undefined {
  const [bwrap, nsenter] = ['bwrap', 'nsenter'].map((name) => which.sync(name, { nothrow: true }))
  if (!bwrap || !nsenter || canNest === false) return undefined
  const script = scriptFor(layers, isVolatile ? `volatile,${OPTIONS}` : OPTIONS, earlier)
  const asRoot = IS_ROOT ? [] : ['--unshare-user', '--uid', '0', '--gid', '0', '--cap-add', 'ALL']
  const start = earlier ? [...earlier.holder.enter, bwrap] : [bwrap, ...asRoot, ...(network ? [] : ['--unshare-net'])]
  const command = [...start, '--dev-bind', '/', '/']
  // Its output goes to a file, which unlike a pipe can be read while this thread is blocked.
  const file = join(tmpdir(), `dsh-fusion-holder-${randomUUID()}`)
  const output = openSync(file, 'wx', 0o600)
  const child = spawn(
    '/bin/sh',
    ['-c', '"$@"; echo ended', 'sh', ...command, '/bin/sh', '-c', script, 'sh', ...layers],
    {
      cwd: '/',
      env: { PATH: '/usr/bin:/bin:/usr/sbin:/sbin:/run/current-system/sw/bin' },
      stdio: ['pipe', output, 'ignore'],
    },
  )
  child.on('error', () => {}).unref()
  const said = (): string => readFileSync(`/proc/self/fd/${output}`, 'utf8')
  rmSync(file)
  waitUntil(() => !child.pid || /^(ready \d+|ended)\n/m.test(said()))
  const [, pid] = /^ready (\d+)/m.exec(said()) ?? []
  const mounted = layers.filter((_, at) => said().includes(`mounted ${at}\n`))
  let isStopped = false
  const reach = (path: string): string => `/proc/${pid}/root${path}`
  const hasEnded = (): boolean => said().includes('ended\n')
  // A signal to the whole process group also ends the shell that would have said so.
  const isAlive = (): boolean => !isStopped && !hasEnded() && existsSync(reach('/'))
  const stop = (): void => {
    if (isStopped) return
    child.stdin?.destroy()
    if (pid && isAlive() && attempt(() => process.kill(Number(pid), 'SIGKILL'))) waitUntil(hasEnded)
    isStopped = true
    closeSync(output)
  }
  const options = ['--target', pid ?? '', ...NAMESPACES, ...(network ? [] : ['--net']), '--']
  const trial = [bwrap, ...AS_USER, '--ro-bind', '/', '/', '--unshare-pid', '--dev', '/dev', '--proc', '/proc', 'true']
  if (pid) canNest ??= spawnSync(nsenter, [...options, ...trial], { timeout: DEADLINE_MS }).status === 0
  if (!pid || !canNest) return void stop()
  return { mounted, enter: [nsenter, ...options], asUser: AS_USER, reach, isAlive, stop }
}

const REACHED = /^\/proc\/(\d+)\/root(?=\/)/

/** What `reach` was given, if `path` came from there. Otherwise `path`. */
export const unreached = (path: string): string => path.replace(REACHED, '')

/** What to put before a command, so that it runs in a `folder` that came from `reach`. Empty for any other folder. */
export function enterAt(folder: string): string[] {
  const [, pid] = REACHED.exec(folder) ?? []
  if (!pid) return []
  const bubblewrap = ['bwrap', ...AS_USER, '--die-with-parent', '--dev-bind', '/', '/', '--chdir', unreached(folder)]
  return ['nsenter', '--target', pid, ...NAMESPACES, '--', ...bubblewrap, '--']
}
