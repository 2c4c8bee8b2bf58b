import { execFileSync } from 'node:child_process'
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

/** Git as a user runs it, but without the config of whoever runs the tests. */
export function git(cwd: string, ...args: string[]): string {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_OPTIONAL_LOCKS: '0', HOME: join(cwd, 'no-home') }
  const config = ['user.name=Test', 'user.email=test@example.invalid', 'protocol.file.allow=always', 'gc.auto=0']
  const options = { cwd, env, encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 28 } as const
  return execFileSync('git', [...config.flatMap((one) => ['-c', one]), ...args], options)
}

export function writeFiles(root: string, files: Record<string, string | Buffer>): string {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true })
    writeFileSync(join(root, path), content)
  }
  return root
}

export function commitAll(root: string): string {
  for (const args of [['init'], ['add', '-A'], ['commit', '-m', 'All']]) git(root, ...args)
  return root
}

/** Each file's mode and bytes, and each link's target, by the bytes of its path. `.git` is left out. */
export function readFiles(root: string, folder = ''): Record<string, string> {
  const onDisk = (path: string): Buffer => Buffer.concat([Buffer.from(`${root}/`), Buffer.from(path, 'latin1')])
  const entries = readdirSync(onDisk(folder), 'latin1').flatMap((name) => {
    const path = folder + name
    const stats = lstatSync(onDisk(path))
    if (name === '.git') return []
    if (stats.isDirectory()) return Object.entries(readFiles(root, `${path}/`))
    if (stats.isSymbolicLink()) return [[path, `link ${readlinkSync(onDisk(path))}`]]
    return [[path, `${(stats.mode & 0o777).toString(8)} ${readFileSync(onDisk(path), 'latin1')}`]]
  })
  return Object.fromEntries(entries)
}
