import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { PACKAGE_ROOT } from '../base/package-info.ts'

function read(name: string): string {
  return readFileSync(join(PACKAGE_ROOT, 'brain-prompts', name), 'utf8').trim()
}

/** What the user sends to turn a chat into a Brain. */
export function startMessage(bindingKey: string): string {
  return read('start.md').replace('{{bindingKey}}', () => bindingKey)
}

/** What the user, or the extension, sends to a Brain whose turn has ended. */
export function wakeMessage(): string {
  return read('wake.md')
}
