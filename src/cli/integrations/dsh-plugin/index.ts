import { FusionError } from '../../../base/errors.ts'
import { DSH_MISSING, type DshPackage } from '../../../daemon/find-dsh.ts'
import type { Guide } from '../../ui/guide.ts'
import type { Integration } from '../integration.ts'
import { installPrivateDsh } from '../private-copies.ts'
import { stableInstall } from '../stable-install.ts'
import { checkDsh, checkProfiles } from './checks.ts'
import { findAnyDsh, installPlugin, pluginState, removePlugin } from './plugin.ts'
import { defaultModelIsOurs, PROFILES } from './profile.ts'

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
