import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { existsSync, mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { type Clock, systemClock } from '../../base/clock.ts'
import { FusionError } from '../../base/errors.ts'
import { createFile } from '../../base/write-file.ts'
import { enterAt, unreached } from '../../contract/holder.ts'
import { remove } from './space.ts'

/** These outrank every `.gitattributes`, so that no byte is converted and no filter is named. */
const ATTRIBUTES = '* -text -eol -filter -ident -working-tree-encoding !diff\n'
const POSIX = process.platform !== 'win32'
const CONFIG = `[core]
  repositoryFormatVersion = 0
  bare = true
  fileMode = ${POSIX}
  symlinks = true
  protectNTFS = ${!POSIX}
  longPaths = true
  quotePath = false
  compression = 1
  fsync = objects
  fsyncMethod = batch
[index]
  version = 4
[checkout]
  workers = 0
`
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024
/** Far more than the largest folder takes. Git hangs for good on a network disk that has gone. */
const DEADLINE_MINUTES = 10

interface GitCall {
  /** The working tree. */
  tree?: string
  cwd?: string
  index?: string
  /** Another repository than ours, for a command that only reads it. */
  gitDir?: string
  /** With the user's own config and variables. Only then may a command write to `gitDir`. */
  asUser?: boolean
  /** Whether it writes files into the working tree. */
  checksOut?: boolean
  /** Sent with a NUL after each. */
  input?: string[]
  /** Whether an exit code is an answer, and no failure. */
  accepts?(code: number): boolean
  maxBytes?: number
}

/** Our own git repository. Git runs with none of the user's config, hooks or variables. */
export class GitStore {
  readonly folder: string
  readonly #clock: Clock
  #program: { path: string; version: number } | undefined

  constructor(folder: string, clock: Clock = systemClock) {
    this.folder = folder
    this.#clock = clock
  }

  /** Such as 2.039 for git 2.39. */
  get version(): number {
    return this.#program?.version ?? 0
  }

  /** Finds git, and makes the repository if there is none. */
  async open(): Promise<void> {
    if (!existsSync(join(this.folder, 'HEAD'))) {
      for (const name of ['objects', 'refs', 'info', 'folders', 'scratch']) {
        mkdirSync(join(this.folder, name), { recursive: true, mode: 0o700 })
      }
      createFile(join(this.folder, 'info', 'attributes'), ATTRIBUTES)
      createFile(join(this.folder, 'config'), CONFIG)
      createFile(join(this.folder, 'HEAD'), 'ref: refs/heads/unused\n')
    }
    if (this.#program) return
    const { default: which } = await import('which')
    const path = await which('git', { nothrow: true })
    // macOS has a `git` that only offers to install the real one.
    const said = path && (await this.#spawn(path, ['version'], {}).catch(() => undefined))
    const [, major, minor] = /(\d+)\.(\d+)/.exec(said ? said.output : '') ?? []
    if (!path || !major) {
      const fix = 'Install git and run `dsh-fusion restart`, or use a read-only agent.'
      throw new FusionError('not_found', 'An agent that writes needs git for its checkpoints, and none was found.', fix)
    }
    this.#program = { path, version: Number(major) + Number(minor) / 1000 }
  }

  /** The output has one character for each byte. */
  async run(args: string[], call: GitCall = {}): Promise<{ output: string; code: number }> {
    await this.open()
    return this.#spawn(this.#program?.path as string, args, call)
  }

  /** For a command that prints one line. */
  async line(args: string[], call?: GitCall): Promise<string> {
    return (await this.run(args, call)).output.trim()
  }

  /** For a command with `-z`. */
  async list(args: string[], call?: GitCall): Promise<string[]> {
    return (await this.run(args, call)).output.split('\0').slice(0, -1)
  }

  async inScratch<Value>(work: (folder: string) => Promise<Value>): Promise<Value> {
    await this.open()
    const folder = join(this.folder, 'scratch', randomUUID())
    mkdirSync(folder, { recursive: true })
    return work(folder).finally(() => remove(folder))
  }

  #spawn(program: string, args: string[], call: GitCall): Promise<{ output: string; code: number }> {
    const { tree, cwd = tree ?? this.folder, index, gitDir = this.folder, maxBytes = MAX_OUTPUT_BYTES } = call
    const plain = { PATH: process.env.PATH, HOME: this.folder, GIT_CONFIG_NOSYSTEM: '1', GIT_ATTR_NOSYSTEM: '1' }
    const env = {
      ...(call.asUser ? process.env : plain),
      // Or glibc would give zlib's buffers back to the system after each file, which doubles the time to store many.
      MALLOC_TOP_PAD_: String(4 * 1024 * 1024),
      LC_ALL: 'C',
      GIT_NO_LAZY_FETCH: '1',
      GIT_DIR: unreached(gitDir),
      GIT_WORK_TREE: tree && unreached(tree),
      GIT_INDEX_FILE: index,
    }
    // Git gives the files that it writes the modes that the umask leaves, and a checkpoint counts on 644 and 755.
    const withUmask = POSIX && call.checksOut ? ['/bin/sh', '-c', 'umask 022; exec "$0" "$@"'] : []
    const [command = program, ...before] = [...enterAt(cwd), ...withUmask, program]
    const child = spawn(command, [...before, '-c', 'core.fsmonitor=', ...args], { cwd, env, windowsHide: true })
    const { promise, resolve, reject } = Promise.withResolvers<{ output: string; code: number }>()
    const cancelDeadline = this.#clock.after(DEADLINE_MINUTES * 60_000, () => {
      child.kill('SIGKILL')
      const problem = `Git took over ${DEADLINE_MINUTES} minutes on the checkpoints of ${cwd}.`
      reject(new FusionError('timeout', problem, 'Check that its disk answers.'))
    })
    const subject = call.asUser ? gitDir : `the checkpoints of ${cwd}`
    let output = ''
    let errors = ''
    child.stdout.setEncoding('latin1').on('data', (chunk) => {
      output += chunk
      if (output.length <= maxBytes) return
      child.kill()
      reject(new FusionError('too_large', `Git's answer is over ${maxBytes >> 20} MB.`, 'Name fewer files.'))
    })
    child.stderr.setEncoding('utf8').on('data', (chunk) => {
      errors = (errors + chunk).slice(-500)
    })
    // Its exit code says why it stopped reading.
    child.stdin.on('error', () => {}).end(call.input?.map((item) => `${item}\0`).join(''), 'latin1')
    child.on('error', reject).on('close', (code) => {
      if (code === 0 || (code !== null && call.accepts?.(code))) resolve({ output, code })
      else reject(new FusionError('internal', `Git failed on ${subject}: ${errors.trim()}`))
    })
    return promise.finally(cancelDeadline)
  }
}
