// DSH's sandbox only limits writes. These additions keep a command from the tokens and sockets that would give it more.
import { existsSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { attempt } from '../../base/attempt.ts'
import { isWithin } from '../../base/paths.ts'
import type { Confinement } from '../../contract/agents-host.ts'

/** In a container root often works in a folder that another user owns. These let it, and open no mount. */
const FILE_CAPABILITIES = ['CAP_CHOWN', 'CAP_DAC_OVERRIDE', 'CAP_FOWNER']

function bubblewrap(argv: string[], { hidden, network }: Confinement): string[] {
  const masks = hidden.flatMap((path) => {
    const found = statSync(path, { throwIfNoEntry: false })
    if (!found) return []
    return found.isDirectory() ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path]
  })
  const kept = process.getuid?.() === 0 ? FILE_CAPABILITIES.flatMap((name) => ['--cap-add', name]) : []
  // Its own process namespace keeps it out of others' /proc entries. Root keeps its capabilities unless told.
  return [...argv, ...masks, '--unshare-pid', '--cap-drop', 'ALL', ...kept, ...(network ? [] : ['--unshare-net'])]
}

/** Landlock can only allow, so everything but `hidden` is allowed by naming the neighbours of each of its parents. */
function allBut(path: string, hidden: string[]): string[] {
  if (hidden.includes(path)) return []
  // A rule on what cannot be opened, such as a dead mount, would stop the command.
  if (!hidden.some((secret) => isWithin(path, secret))) return existsSync(path) ? [path] : []
  const entries = attempt(() => readdirSync(path, { withFileTypes: true })) ?? []
  // A rule on a link would open its target, which is either covered by another rule or hidden.
  return entries.flatMap((entry) => (entry.isSymbolicLink() ? [] : allBut(join(path, entry.name), hidden)))
}

function landlock(argv: string[], { hidden }: Confinement): string[] {
  // DSH lets a command write all of /tmp, and a grant cannot be taken back in part.
  const hideable = hidden.filter((path) => !isWithin('/tmp', path) && existsSync(path))
  const everything = argv.findIndex((word, index) => word === '--ro' && argv[index + 1] === '/')
  return argv.toSpliced(everything, 2, ...allBut('/', hideable).flatMap((path) => ['--ro', path]))
}

function seatbelt(argv: string[], { hidden, network }: Confinement): string[] {
  const paths = hidden.map((path) => `(subpath "${path.replaceAll(/["\\]/g, '\\$&')}")`).join(' ')
  const rules = `(deny file-read* file-write* ${paths}) (deny network-outbound${network ? ` ${paths}` : ''})`
  // The last matching rule wins.
  return argv.map((word, index) => (argv[index - 1] === '-p' ? `${word} ${rules}` : word))
}

/** Takes the sandbox program that DSH chose, with its options. */
export function tighten(argv: string[], confinement: Confinement, mark: number): string[] {
  // Windows' restricted token has no way to hide a file.
  if (process.platform === 'win32') return argv
  if (argv[1] === '-p') return seatbelt(argv, confinement)
  const marked = ['bash', '-c', `ulimit -x ${mark} 2>/dev/null; exec "$@"`, 'bash']
  if (argv.includes('--ro-bind')) return [...marked, ...bubblewrap(argv, confinement)]
  if (argv[1] === '--ro' && argv[2] === '/') return [...marked, ...landlock(argv, confinement)]
  throw new Error(`dsh-fusion does not know the sandbox ${argv[0]}, so it runs no command in it. Upgrade dsh-fusion.`)
}
