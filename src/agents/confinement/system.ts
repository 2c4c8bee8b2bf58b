// What this system's sandbox can do. Each answer is found by trying, once.
import { spawnSync } from 'node:child_process'
import { appendFileSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import which from 'which'
import { attempt } from '../../base/attempt.ts'
import { isWithin } from '../../base/paths.ts'
import { removeTree } from '../../base/write-file.ts'
import type { Permission } from '../../contract/agents.ts'
import type { View } from '../../contract/copy-view.ts'
import { makeLayer, startHolder } from '../../contract/holder.ts'

const answers = new Map<string, boolean>()

/** `question` is asked again once bubblewrap has been installed or replaced. */
function once(question: string, find: () => boolean): boolean {
  const program = process.platform === 'linux' && which.sync('bwrap', { nothrow: true })
  if (!program) return false
  const key = `${question} ${program} ${attempt(() => statSync(program).ctimeMs)}`
  if (!answers.has(key)) answers.set(key, find())
  return answers.get(key) as boolean
}

/** The same trial by which DSH chooses between bubblewrap and Landlock. */
export function hasBubblewrap(): boolean {
  const probe = ['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc', 'true']
  return once('works', () => spawnSync('bwrap', probe, { timeout: 5000 }).status === 0)
}

/** Whether `folder` can be shown through a layer that lies in `parent`. That depends on the disks of both. */
export function canLayer(folder: string, parent: string): boolean {
  if (!hasBubblewrap()) return false
  mkdirSync(parent, { recursive: true, mode: 0o700 })
  return once(`layers ${statSync(folder).dev} ${statSync(parent).dev}`, () => {
    const layer = mkdtempSync(join(parent, '.trial-'))
    makeLayer(layer, { lower: folder })
    const holder = startHolder([layer], { network: true })
    holder?.stop()
    attempt(() => removeTree(layer))
    return holder?.mounted.length === 1
  })
}

/** Whether a copy in `copies` can lie over a template there: a file of it can be changed, and a folder made anew. */
export function canUseTemplates(copies: string): boolean {
  return once(`templates ${statSync(copies).dev}`, () => {
    const layer = mkdtempSync(join(copies, '.trial-'))
    makeLayer(layer, {})
    mkdirSync(join(layer, 'lower', 'folder'))
    writeFileSync(join(layer, 'lower', 'folder', 'file'), '')
    const holder = startHolder([layer], { network: true, isVolatile: true })
    const isUsable = (folder: string): boolean => {
      appendFileSync(join(folder, 'file'), 'changed')
      rmSync(folder, { recursive: true })
      mkdirSync(folder)
      return readdirSync(folder).length === 0
    }
    const answer = holder && attempt(() => isUsable(holder.reach(join(layer, 'at', 'folder'))))
    holder?.stop()
    attempt(() => removeTree(layer))
    return answer === true
  })
}

/** How an agent with this permission would see a copy of `folder`. */
export function viewFor(permission: Permission, folder: string): View {
  if (permission === 'danger-full-access' || process.platform === 'win32') return 'exposed'
  if (hasBubblewrap()) return 'placed'
  // Under Landlock DSH opens all of /tmp.
  return process.platform === 'linux' && isWithin('/tmp', folder) ? 'exposed' : 'hidden'
}
