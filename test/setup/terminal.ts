import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { expect, onTestFinished } from 'vitest'
import which from 'which'
import { addressFile } from '../../src/config/state-folder.ts'
import { BIN, tempFolder } from '../support/daemon.ts'

/** Runs the CLI in a real terminal, which stays open to show the exit code. It needs tmux. */
export function inTerminal(user, args) {
  const socket = join(tempFolder(), 'tmux')
  const tmux = (...words) =>
    execFileSync(which.sync('tmux'), ['-u', '-S', socket, ...words], { env: user.env, encoding: 'utf8' })
  const command = ['sh', '-c', '"$@"; echo "exit $?"; read -r _', 'sh', process.execPath, BIN, ...args]
  tmux('new-session', '-d', '-x', '80', '-y', '300', ...command)
  onTestFinished(() => void tmux('kill-server'))
  const screen = () => tmux('capture-pane', '-p', '-J').trimEnd()
  const shows = (text) => expect.poll(screen, { timeout: 60_000, interval: 100 }).toMatch(text)
  return {
    screen,
    shows,
    press: (...keys) => tmux('send-keys', ...keys),
    /** Waits until `question` is the open one. */
    async answer(question, ...keys) {
      await shows(new RegExp(`[◆▲]  ${question}[^◆◇]*└[^◆◇]*$`))
      tmux('send-keys', ...keys)
    },
  }
}

/** Stands in for a tunnel: what the user's commands fetch from `origin` goes to their daemon's public port. */
export function tunnelToLoopback(user, origin) {
  const hook = join(user.folder, 'hook.mjs')
  writeFileSync(
    hook,
    `import { readFileSync } from 'node:fs'
    import { createRequire } from 'node:module'
    const port = () => JSON.parse(readFileSync(${JSON.stringify(addressFile(user.home))}, 'utf8')).port
    const undici = createRequire(${JSON.stringify(import.meta.url)})('undici')
    const real = undici.fetch
    undici.fetch = (url, init) =>
      real(String(url).startsWith('${origin}') ? 'http://127.0.0.1:' + port() + new URL(url).pathname : url, init)`,
  )
  user.env.NODE_OPTIONS = `--import=${pathToFileURL(hook)}`
}
