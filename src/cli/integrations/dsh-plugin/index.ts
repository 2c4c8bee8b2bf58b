import { existsSync } from 'node:fs'
import { pathToFileURL } from 'node:url'
import { compare } from 'semver'
import { FusionError, messageOf } from '../../../base/errors.ts'
import { DSH_MISSING, DSH_PACKAGE, type DshPackage, TESTED_DSH } from '../../../daemon/find-dsh.ts'
import { attempt, type Check, fail, fromAdvice, ok, warn } from '../../ui/check.ts'
import type { Guide } from '../../ui/guide.ts'
import type { Integration } from '../integration.ts'
import { installPrivateDsh } from '../private-copies.ts'
import { stableInstall } from '../stable-install.ts'
import { composeProfile, findAnyDsh, installPlugin, pluginState, removePlugin } from './plugin.ts'
import { defaultModelIsOurs, manifestFile, PROFILES } from './profile.ts'

const SETUP = 'Run `dsh-fusion setup`.'

function checkDsh(dsh: DshPackage | undefined): Check {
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

async function checkProfiles(home: string): Promise<Check[]> {
  let dsh: DshPackage | undefined
  const version = await attempt('dsh', () => {
    dsh = findAnyDsh(home)
    return checkDsh(dsh)
  })
  const profiles = PROFILES.map((profile) => attempt(`plugin:${profile}`, () => checkPlugin(profile, home, dsh)))
  return [version, ...(await Promise.all(profiles))].flat()
}

async function chooseDsh(guide: Guide, home: string): Promise<DshPackage | undefined> {
  const question = 'DSH was not found. Install a private copy of the tested version?'
  if (!findAnyDsh(home) && (await guide.confirm(question, { unasked: false }))) await installPrivateDsh(guide, home)
  const dsh = findAnyDsh(home)
  const check = dsh && checkDsh(dsh)
  if (check?.status === 'fail') throw new FusionError('bad_config', check.message, check.fix)
  if (dsh) guide.done(`Found DSH ${dsh.version}`)
  return dsh
}

async function install(guide: Guide, home: string): Promise<void> {
  const install = await stableInstall(home)
  const dsh = await chooseDsh(guide, home)
  const missing: string[] = []
  for (const profile of PROFILES) {
    await guide.tryStep(`the ${profile} profile`, async () => {
      const { kind } = await guide.busy('Installing the plugin', () => installPlugin(profile, { home, install, dsh }))
      if (kind === 'no-profile') missing.push(profile)
      else guide.done(`The plugin is in DSH's ${profile} profile${kind === 'theirs' ? ', as you added it' : ''}`)
    })
  }
  if (missing.length === PROFILES.length) throw DSH_MISSING
  for (const profile of missing) guide.info(`DSH has no ${profile} profile yet. Run it once, then this command again.`)
}

function removeFromProfile(guide: Guide, profile: string, home: string): void {
  if (removePlugin(profile, home)) guide.done(`Removed the plugin from DSH's ${profile} profile`)
  const state = pluginState(profile)
  if (state.kind === 'ours') guide.info(`The plugin in DSH's ${profile} profile stays: it is for ${state.home}`)
  if (state.kind !== 'theirs') return
  const how = state.file
    ? `delete its row in ${state.file}`
    : `run \`dsh plugin --profile ${profile} remove dsh-fusion\``
  guide.info(`You added the plugin to DSH's ${profile} profile yourself. To remove it, ${how}.`)
}

async function uninstall(guide: Guide, home: string): Promise<void> {
  for (const profile of PROFILES)
    await guide.tryStep(`the ${profile} profile`, () => removeFromProfile(guide, profile, home))
  if (defaultModelIsOurs())
    guide.warn("DSH's default model is still a fusion route. Choose another in DSH's model picker.")
}

export const dshPlugin: Integration = { name: 'dsh', title: 'the plugin', install, check: checkProfiles, uninstall }
