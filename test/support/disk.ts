import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, openSync, readdirSync, readFileSync, rmSync, statfsSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import { onTestFinished, test } from 'vitest'
import { BIN, makeHome, tempFolder } from './daemon.ts'

/** Only Linux lets a user mount a file system of their own. */
export const linuxTest = test.runIf(process.platform === 'linux')

/** The bytes of the journal and its side files. */
export function journalText(home) {
  const names = readdirSync(home).filter((name) => name.startsWith('journal'))
  return names.map((name) => readFileSync(join(home, name), 'latin1')).join()
}

/** Runs the built CLI through `command`, which ends in a Node. */
export function cliThrough([program, ...command], home, args, env = {}) {
  return new Promise((resolve) => {
    const options = { env: { ...process.env, DSH_FUSION_HOME: home, ...env } }
    execFile(program, [...command, BIN, ...args], options, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    )
  })
}

/** Runs the built CLI where `home` is mounted read-only. */
export function cliReadOnly(home, args) {
  return cliThrough(['bwrap', '--dev-bind', '/', '/', '--ro-bind', home, home, process.execPath], home, args)
}

/**
 * A state folder on a small tmpfs, in a mount namespace that lasts as long as the test.
 * `cli` runs in that namespace. `home` is the folder as the test sees it, which suits everything but SQLite.
 */
export async function smallDisk(megabytes) {
  const mount = tempFolder()
  const script = `mount -t tmpfs -o size=${megabytes}m,mode=700 tmpfs "$0" && echo mounted && exec cat`
  const holder = spawn('unshare', ['--user', '--map-root-user', '--mount', 'sh', '-c', script, mount], {
    stdio: ['pipe', 'pipe', 'inherit'],
  })
  const ended = once(holder, 'exit')
  await Promise.race([
    once(holder.stdout, 'data'),
    ended.then(() => Promise.reject(new Error('No tmpfs was mounted.'))),
  ])
  const root = `/proc/${holder.pid}/root${mount}`
  const enter = ['nsenter', '--target', String(holder.pid), '--user', '--mount', '--preserve-credentials']
  const disk = {
    home: makeHome({ home: join(root, 'home') }),
    cli: (...args) => cliThrough([...enter, process.execPath], join(mount, 'home'), args),
    freeBytes: () => statfsSync(root).bavail * statfsSync(root).bsize,
    /** Takes the last byte. */
    fill() {
      const file = openSync(join(root, 'filler'), 'a')
      while (disk.freeBytes() > 0) writeSync(file, Buffer.alloc(disk.freeBytes()))
      closeSync(file)
    },
    unfill: () => rmSync(join(root, 'filler'), { force: true }),
  }
  onTestFinished(async () => {
    disk.unfill()
    await disk.cli('stop')
    holder.stdin.end()
    await ended
  })
  return disk
}
