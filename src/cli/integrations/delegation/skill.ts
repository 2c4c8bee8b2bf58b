import { hash } from 'node:crypto'
import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { FusionError, messageOf } from '../../../base/errors.ts'
import { PACKAGE_ROOT } from '../../../base/package-info.ts'

export const SKILL_NAME = 'delegate-to-dsh'

export function skillFile(folder: string): string {
  return join(folder, 'skills', SKILL_NAME, 'SKILL.md')
}

export function readSkill(folder: string): string | undefined {
  return existsSync(skillFile(folder)) ? readFileSync(skillFile(folder), 'utf8') : undefined
}

export function shippedSkill(): string {
  return readFileSync(skillFile(PACKAGE_ROOT), 'utf8')
}

export function skillHash(text: string): string {
  return hash('sha256', text)
}

/** `installed` is the hash of what set-up last wrote there. */
export function skillState(codexHome: string, installed?: string): 'missing' | 'current' | 'old' | 'edited' {
  const text = readSkill(codexHome)
  if (text === undefined) return 'missing'
  if (text === shippedSkill()) return 'current'
  return skillHash(text) === installed ? 'old' : 'edited'
}

/** A copy and not a link, which would dangle when the package moves. Undefined removes it. */
export function writeSkill(codexHome: string, text: string | undefined): void {
  const file = skillFile(codexHome)
  try {
    if (text !== undefined) {
      mkdirSync(dirname(file), { recursive: true })
      writeFileSync(file, text)
    } else if (existsSync(file)) {
      rmSync(file)
      for (const folder of [dirname(file), dirname(dirname(file))]) {
        if (readdirSync(folder).length === 0) rmdirSync(folder)
      }
    }
  } catch (cause) {
    const problem = `${file} cannot be written (${messageOf(cause)}).`
    throw new FusionError('bad_config', problem, 'Check its folder, then run this again.', { cause })
  }
}
