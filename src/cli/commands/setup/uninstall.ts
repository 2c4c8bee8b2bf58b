import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { HOST_PROFILE } from '../../../contract/agents.ts'
import { stopDaemon } from '../../../daemon/lifecycle.ts'
import { uninstallClients } from '../../integrations/codex/index.ts'
import { pluginState, removePlugin } from '../../integrations/dsh-plugin/plugin.ts'
import { defaultModelIsOurs, hasUsersEdits, PROFILES, profileFolder } from '../../integrations/dsh-plugin/profile.ts'
import { uninstallService } from '../../integrations/service/service.ts'
import { Shortfalls } from '../../ui/failed-steps.ts'
import type { Guide } from '../../ui/guide.ts'
import { purgeHome, removeCopies, removeTree } from './purge.ts'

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

function removeHostProfile(guide: Guide, home: string): void {
  if (!existsSync(join(home, 'agents', 'host'))) return
  const folder = profileFolder(HOST_PROFILE)
  if (hasUsersEdits(HOST_PROFILE)) guide.info(`Kept ${folder}, which has your edits.`)
  else removeTree(folder)
}

export async function uninstall(guide: Guide, home: string, purge: boolean): Promise<void> {
  guide.intro('dsh-fusion uninstall')
  const question = `Also delete ${home}, with its secrets, logins and journal?`
  const purging = purge && (await guide.confirm(question, { initial: false, unasked: true }))
  const shortfalls = new Shortfalls(guide)
  await shortfalls.survive('Codex and Claude Code', () => uninstallClients(guide, home))
  for (const profile of PROFILES) {
    await shortfalls.survive(`the ${profile} profile`, () => removeFromProfile(guide, profile, home))
  }
  await shortfalls.survive('the daemon', async () => {
    if (await stopDaemon(home)) guide.done('Stopped the daemon')
  })
  await shortfalls.survive('the login service', async () => {
    if (await uninstallService(home)) guide.done('Removed the login service')
  })
  await shortfalls.survive("the agents' profile", () => removeHostProfile(guide, home))
  // Whatever could not be undone may still point into the state folder.
  shortfalls.throwIfAny('dsh-fusion uninstall')

  removeCopies(home)
  if (defaultModelIsOurs())
    guide.warn("DSH's default model is still a fusion route. Choose another in DSH's model picker.")
  if (purging) {
    const left = purgeHome(home)
    if (left.length === 0) guide.done(`Deleted ${home}`)
    else
      guide.warn(
        `Deleted dsh-fusion's files in ${home}. These are not known as its own, and stay: ${left.slice(0, 10).join(', ')}`,
      )
  } else if (existsSync(home)) {
    guide.info(`Your settings, logins and journal stay in ${home}. Add --purge to delete them.`)
  }
  guide.outro('Left for you: delete the connector in ChatGPT, and stop any tunnel that you run yourself.')
}
