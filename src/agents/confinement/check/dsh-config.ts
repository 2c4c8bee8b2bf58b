// The user's DSH config, which decides what an agent can do.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { attempt } from '../../../base/attempt.ts'
import { HOST_PROFILE, type HostKind } from '../../../contract/agents.ts'

export const PATCH = 'cordis.patch.yml'
const FIRST_BUNDLES = ['@deepseek-ai/dsh-base', '@deepseek-ai/dsh-acp-app']

export const profileIn = (dshHome: string, kind: HostKind): string =>
  join(dshHome, 'profiles', kind === 'acp' ? 'acp' : HOST_PROFILE)

type DshConfig = [homeRows: string, profileRows: string, dependencies: object, bundles: unknown[], lockfile: string]

/**
 * The parts of the config that could change a verdict. A profile that DSH has just made gives the same value as a
 * missing one, so that DSH's first boot causes no second check.
 */
export function configOf(dshHome: string, kind: HostKind): DshConfig {
  const profile = profileIn(dshHome, kind)
  const read = (folder: string, name: string): string => attempt(() => readFileSync(join(folder, name), 'utf8')) ?? ''
  const rowsIn = (folder: string): string =>
    read(folder, PATCH)
      .replace(/^\s*(#.*|\[\])\s*$/gm, '')
      .trim()
  const { dependencies = {}, dsh } = attempt(() => JSON.parse(read(profile, 'package.json'))) ?? {}
  // A bundle that ships with DSH is not among the dependencies, so the list of bundles counts too.
  const bundles = [dsh?.profile?.bundles ?? []].flat().filter((name) => !FIRST_BUNDLES.includes(name))
  return [rowsIn(dshHome), rowsIn(profile), dependencies, bundles, read(profile, 'pnpm-lock.yaml')]
}
