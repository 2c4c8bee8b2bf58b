// What is added to DSH's options for bubblewrap. A later mount covers an earlier one, so their order matters.
import { spawnSync } from 'node:child_process'
import { existsSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import which from 'which'
import { attempt } from '../../base/attempt.ts'
import { isWithin } from '../../base/paths.ts'
import type { GuardOrder } from '../../contract/agents-guard.ts'
import { borrowedBy, borrowedFolder, type CopyView, toCopy, toProject } from '../../contract/copy-view.ts'
import type { Holder } from '../../contract/holder.ts'
import { holdPlace } from '../../contract/placeholders.ts'
import { fenceOf, isFenced } from './fence.ts'

/** In a container, root often works in another user's folder. These allow that, but not the undoing of a mount. */
const FILE_CAPABILITIES = ['CAP_CHOWN', 'CAP_DAC_OVERRIDE', 'CAP_FOWNER']

const tmpAt = (argv: string[]): number => argv.findIndex((word, at) => word === '--tmpfs' && argv[at + 1] === '/tmp')

/** Whether a command in this tightened sandbox has a /tmp of its own. */
export function replacesTmp(argv: string[]): boolean {
  return argv.some((word, at) => word === '/tmp' && argv[at - 2] === '--bind')
}

/** Where a command sees a path of the disk. */
function seenAt({ confinement: { copy } }: GuardOrder, path: string): string {
  return copy?.view === 'placed' ? toProject(copy, path) : path
}

/** One command's sandbox, as DSH has drawn it up. */
interface Sandbox {
  order: GuardOrder
  holder: Holder | undefined
  /** A subagent may be read-only although its run is not. */
  writes: boolean
  /** False for a path that the new /tmp covers, and so needs no mask. */
  isInSight(path: string): boolean
}

/** Closes the other versions of the project, and puts the agent's own in its place. */
function projectMounts({ order, writes, isInSight }: Sandbox): string[] {
  const { cwd, confinement } = order
  const { copy } = confinement
  const { closed, open } = fenceOf(order)
  const own = writes ? ['--bind', cwd, seenAt(order, cwd)] : []
  if (copy?.view === 'placed') {
    return [
      // DSH tells the model the copy's own path, so that works too.
      ...['--tmpfs', dirname(dirname(copy.path)), '--symlink', copy.root, copy.path],
      ...borrowedBy(copy.path).flatMap(({ link, target }) => ['--ro-bind-try', target, link]),
      ...['--ro-bind', copy.path, copy.root, ...own],
    ]
  }
  const covered = closed.filter((path) => existsSync(path) && (isInSight(path) || isWithin(path, cwd)))
  return [
    ...covered.flatMap((path) => ['--tmpfs', path]),
    ...open.flatMap((path) => ['--ro-bind-try', path, path]),
    ...(covered.some((path) => isWithin(path, cwd)) ? own : []),
    ...covered.flatMap((path) => ['--remount-ro', path]),
  ]
}

/** What a command may write outside its folder. */
function toolMounts({ order: { confinement }, holder, writes }: Sandbox): string[] {
  const { stores = [], gitFolder } = confinement
  if (!writes) return []
  const mounted = stores.filter(({ layer }) => holder?.mounted.includes(layer))
  return [
    ...(gitFolder ? ['--bind', gitFolder, gitFolder] : []),
    ...mounted.flatMap(({ path, layer }) => ['--bind', join(layer, 'at'), path]),
  ]
}

function masks({ order, holder, isInSight }: Sandbox): string[] {
  const { hidden, readOnly, copy } = order.confinement
  const fence = fenceOf(order)
  const reach = (path: string): string => holder?.reach(path) ?? path
  for (const path of readOnly) holdPlace(reach(path))
  const mask = (path: string): string[] => {
    const onDisk = copy?.view === 'placed' ? toCopy(copy, path) : path
    const found = attempt(() => statSync(reach(onDisk)))
    if (!found || isFenced(fence, onDisk)) return []
    // A file reads as empty, since some tools stop at a config file that they may not open.
    return found.isDirectory() ? ['--tmpfs', path, '--remount-ro', path] : ['--dev-bind', '/dev/null', path]
  }
  const secrets = [...new Set(hidden.map((path) => seenAt(order, path)))]
  const outermost = secrets.filter((path) => !secrets.some((other) => other !== path && isWithin(other, path)))
  return [
    ...readOnly.flatMap((path) => ['--ro-bind-try', path, seenAt(order, path)]),
    ...outermost.filter(isInSight).flatMap(mask),
  ]
}

/** `given` is bubblewrap with DSH's options. */
export function bubblewrap(given: string[], order: GuardOrder, holder: Holder | undefined): string[] {
  const { network, temp, copy } = order.confinement
  const at = tmpAt(given)
  // DSH's own /tmp lasts for one command, so the agent's temp folder takes its place. The folder above that stays
  // readable, since DSH keeps output there that was too long to show.
  const tempMounts = temp && ['--bind', temp, '/tmp', '--ro-bind', dirname(temp), dirname(temp), '--bind', temp, temp]
  const argv = at >= 0 && tempMounts ? given.toSpliced(at, 2, ...tempMounts) : given
  const bound = given.filter((_, index) => given[index - 1] === '--bind')
  const shown = copy ? [...bound, seenAt(order, copy.path)] : bound
  const isInSight = (path: string): boolean =>
    at < 0 || !isWithin('/tmp', path) || shown.some((folder) => isWithin(folder, path))
  const sandbox: Sandbox = { order, holder, writes: bound.length > 0, isInSight }
  const kept = process.getuid?.() === 0 ? FILE_CAPABILITIES.flatMap((name) => ['--cap-add', name]) : []
  return [
    ...(holder?.enter ?? []),
    ...argv,
    ...[toolMounts, projectMounts, masks].flatMap((mounts) => mounts(sandbox)),
    // Its own process namespace keeps it out of others' /proc entries. Root keeps its capabilities unless told.
    ...['--unshare-pid', '--cap-drop', 'ALL', ...kept],
    ...(holder?.asUser ?? (network ? [] : ['--unshare-net'])),
    ...['--chdir', seenAt(order, order.cwd)],
  ]
}

/**
 * For a command that has no sandbox: what to put before it, so that it finds the copy at the project's path too and
 * keeps all other access. Empty where bubblewrap cannot do that.
 */
export function overProject(copy: CopyView | undefined): string[] {
  const bwrap = process.platform === 'linux' && which.sync('bwrap', { nothrow: true })
  if (!copy || !bwrap) return []
  // The links to git's objects would lead into the copy.
  const borrowed = borrowedBy(copy.path).flatMap(({ link, target }) => ['--ro-bind-try', target, link])
  const options = [
    ...['--dev-bind', '/', '/', '--bind', copy.path, copy.root],
    ...(borrowed.length > 0 ? ['--tmpfs', borrowedFolder(copy.path), ...borrowed] : []),
  ]
  return spawnSync(bwrap, [...options, 'true'], { timeout: 5000 }).status === 0 ? [bwrap, ...options, '--'] : []
}

/**
 * Has a command start in `cwd`. DSH names that only when it starts the process, and the folder may exist only inside
 * the sandbox. Undefined for a command that is not under bubblewrap.
 */
export function startingIn(argv: string[], cwd: string, order: GuardOrder): string[] | undefined {
  const at = argv.findIndex((word, index) => word === '--chdir' && argv[index + 2] === '--')
  return at < 0 || !argv.slice(0, at).includes('--unshare-pid') ? undefined : argv.with(at + 1, seenAt(order, cwd))
}
