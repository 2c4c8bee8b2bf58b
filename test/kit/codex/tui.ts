import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { CODEX_BIN, type CodexEnv } from './launch.ts'

/** The real TUI, in a tmux server of its own whose socket is in `folder`. */
export class Tui {
  readonly #env: CodexEnv
  readonly #socket: string

  constructor(env: CodexEnv, folder: string, cwd: string, args: string[] = []) {
    this.#env = env
    this.#socket = join(folder, 'tmux')
    const session = ['new-session', '-d', '-x', '150', '-y', '50', '-c', cwd, CODEX_BIN, '--no-alt-screen', ...args]
    this.#tmux('-f', '/dev/null', ...session, ';', 'set-option', 'remain-on-exit', 'on')
  }

  ready(): Promise<void> {
    return this.shows('mock default')
  }

  shows(text: string): Promise<void> {
    return this.#until(`show "${text}"`, () => this.#screen().includes(text))
  }

  /** Pasted, since the TUI takes an Enter that follows fast typing for a line break. */
  async type(text: string): Promise<void> {
    this.#tmux('set-buffer', text, ';', 'paste-buffer', '-p')
    await this.shows(`› ${text}`)
    this.#tmux('send-keys', 'Enter')
  }

  async quit(): Promise<void> {
    await this.type('/quit')
    await this.#until('end', () => this.#tmux('display-message', '-p', '#{pane_dead}').trim() === '1')
  }

  close(): void {
    this.#tmux('kill-server')
  }

  #screen(): string {
    return this.#tmux('capture-pane', '-p')
  }

  /** A terminal announces nothing. */
  async #until(what: string, holds: () => boolean): Promise<void> {
    const deadline = performance.now() + 60_000
    while (!holds()) {
      if (performance.now() > deadline) throw new Error(`The TUI did not ${what}:\n${this.#screen()}`)
      await sleep(50)
    }
  }

  #tmux(...words: string[]): string {
    return execFileSync('tmux', ['-S', this.#socket, ...words], { env: this.#env, encoding: 'utf8', stdio: 'pipe' })
  }
}
