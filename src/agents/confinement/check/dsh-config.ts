// The user's DSH config decides what an agent can do, so the check runs with it: in a copy, which has no keys and
// keeps its own sessions.
import { copyFileSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { attempt } from '../../../base/attempt.ts'
import { YamlFile } from '../../../config/yaml-file.ts'
import { HOST_PROFILE, type HostKind } from '../../../contract/agents.ts'

const PATCH = 'cordis.patch.yml'
const FIRST_BUNDLES = ['@deepseek-ai/dsh-base', '@deepseek-ai/dsh-acp-app']
/** Keys, what DSH stores, and settings that a later DSH would move into the profile. */
const LEFT_OUT = /^(\..*|settings\.yaml.*|profiles|sessions|storages|attachments|logs|cache)$/

const profileIn = (dshHome: string, kind: HostKind): string =>
  join(dshHome, 'profiles', kind === 'acp' ? 'acp' : HOST_PROFILE)

/** Folders are linked, since a row may name a plugin in one. */
function mirror(from: string, to: string): void {
  mkdirSync(to, { recursive: true })
  for (const name of attempt(() => readdirSync(from)) ?? []) {
    const found = LEFT_OUT.test(name) ? undefined : attempt(() => statSync(join(from, name)))
    if (found?.isFile()) copyFileSync(join(from, name), join(to, name))
    else if (found?.isDirectory()) symlinkSync(join(from, name), join(to, name), 'junction')
  }
}

/** Makes `to` a DSH home with the config of `from`, and `rows` over it. */
export function copyConfig(from: string, to: string, kind: HostKind, rows: object[]): void {
  mirror(from, to)
  if (attempt(() => statSync(profileIn(from, kind)))) mirror(profileIn(from, kind), profileIn(to, kind))
  const patch = new YamlFile(join(to, PATCH))
  const ownSessions = { id: 'session-persistence-jsonl', config: { root: join(to, 'sessions') } }
  for (const row of [ownSessions, ...rows]) patch.append(row)
}

/** What of the config could change a verdict. A profile as DSH makes it at first use reads like none. */
export function configOf(dshHome: string, kind: HostKind): unknown {
  const profile = profileIn(dshHome, kind)
  const read = (folder: string, name: string): string => attempt(() => readFileSync(join(folder, name), 'utf8')) ?? ''
  const rowsIn = (folder: string): string =>
    read(folder, PATCH)
      .replace(/^\s*(#.*|\[\])\s*$/gm, '')
      .trim()
  const { dependencies = {}, dsh } = attempt(() => JSON.parse(read(profile, 'package.json'))) ?? {}
  // A bundle that comes with DSH is switched on with no dependency.
  const bundles = [dsh?.profile?.bundles ?? []].flat().filter((name) => !FIRST_BUNDLES.includes(name))
  return [rowsIn(dshHome), rowsIn(profile), dependencies, bundles, read(profile, 'pnpm-lock.yaml')]
}
