import { existsSync } from 'node:fs'
import { pathToFileURL } from 'node:url'
import { compare } from 'semver'
import { messageOf } from '../../../base/errors.ts'
import { DSH_MISSING, DSH_PACKAGE, type DshPackage, TESTED_DSH } from '../../../daemon/find-dsh.ts'
import { attempt, type Check, fail, fromAdvice, ok, warn } from '../../ui/check.ts'
import { composeProfile, findAnyDsh, pluginState } from './plugin.ts'
import { manifestFile, PROFILES } from './profile.ts'

const SETUP = 'Run `dsh-fusion setup`.'

export function checkDsh(dsh: DshPackage | undefined): Check {
  // A DSH that is run through npx leaves its profiles and nothing else. They serve the plugin, but not agents.
  const used = PROFILES.some((profile) => existsSync(manifestFile(profile)))
  if (!dsh) return fromAdvice(used ? 'warn' : 'fail', 'dsh', DSH_MISSING)
  const found = `DSH ${dsh.version} at ${dsh.root}`
  const order = compare(dsh.version, TESTED_DSH)
  if (order < 0) return fail('dsh', `${found} is older than ${TESTED_DSH}.`, `Run \`npm install -g ${DSH_PACKAGE}\`.`)
  return ok('dsh', order === 0 ? found : `${found} (dsh-fusion is tested with ${TESTED_DSH})`)
}

async function checkPlugin(profile: string, home: string, dsh: DshPackage | undefined): Promise<Check> {
  const id = `plugin:${profile}`
  const state = pluginState(profile)
  if (state.kind === 'broken')
    return fail(id, `DSH cannot boot its ${profile} profile with the plugin as it is.`, SETUP)
  // Someone who only hands Codex's tasks to DSH has no use for the plugin.
  if (state.kind !== 'ours' && state.kind !== 'theirs')
    return warn(id, `DSH's ${profile} profile lacks the plugin.`, SETUP)
  if (dsh) await composeProfile(dsh, profile)
  if (state.kind === 'theirs')
    return ok(id, `Added by you, ${state.file ? `in ${state.file}` : 'with `dsh plugin add`'}`)
  if (!existsSync(state.main)) return fail(id, `The profile points to ${state.main}, which is gone.`, SETUP)
  const fault = await import(pathToFileURL(state.main).href).then(() => undefined, messageOf)
  if (fault) return fail(id, `${state.main} cannot be loaded (${fault}).`, `Install dsh-fusion again. ${SETUP}`)
  if (state.home !== home) return warn(id, `It was installed for the state folder ${state.home}.`, SETUP)
  return ok(id, `Loads ${state.main}`)
}

export async function checkProfiles(home: string): Promise<Check[]> {
  let dsh: DshPackage | undefined
  const version = await attempt('dsh', () => {
    dsh = findAnyDsh(home)
    return checkDsh(dsh)
  })
  const profiles = PROFILES.map((profile) => attempt(`plugin:${profile}`, () => checkPlugin(profile, home, dsh)))
  return [version, ...(await Promise.all(profiles))].flat()
}
