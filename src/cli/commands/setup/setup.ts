import { homedir } from 'node:os'
import { join } from 'node:path'
import which from 'which'
import { FusionError } from '../../../base/errors.ts'
import { readRoutes } from '../../../config/config-files.ts'
import type { Route } from '../../../config/routes.ts'
import { DSH_MISSING, type DshPackage, findDsh } from '../../../daemon/find-dsh.ts'
import { installPrivateDsh, refreshCodex, setupClaude, setupCodex } from '../../integrations/codex/index.ts'
import { checkDsh } from '../../integrations/dsh-plugin/checks.ts'
import { findAnyDsh, installPlugin } from '../../integrations/dsh-plugin/plugin.ts'
import { PROFILES } from '../../integrations/dsh-plugin/profile.ts'
import { installService, serviceInstalled } from '../../integrations/service/service.ts'
import { howToRun, type Install, lastingInstall } from '../../integrations/stable-install.ts'
import { ensureDaemon } from '../../integrations/start-daemon.ts'
import { Shortfalls } from '../../ui/failed-steps.ts'
import { Guide } from '../../ui/guide.ts'
import { runProbe } from '../probe/probe.ts'
import { connect } from './connect.ts'
import { type AddressFlags, addressFromFlags, setUpAddress } from './public-url.ts'

export interface SetupOptions extends AddressFlags {
  yes?: boolean
  /** Unset: ask, and with nobody to ask, leave it as it is. */
  service?: boolean
  /** Seconds to wait for ChatGPT. Unset: for ever in a terminal, and not at all with `yes`. */
  wait?: number
}

const NOTICE =
  'ChatGPT will be sent all that DSH shows a model: your prompts, and the files and output that DSH reads. ' +
  "OpenAI's terms apply; the README says what they forbid."

async function chooseDsh(guide: Guide, home: string): Promise<DshPackage | undefined> {
  const question = 'DSH was not found. Install a private copy of the tested version?'
  if (!findAnyDsh(home) && (await guide.confirm(question, { unasked: false }))) await installPrivateDsh(guide, home)
  const dsh = findAnyDsh(home)
  const check = dsh && checkDsh(dsh)
  if (check?.status === 'fail') throw new FusionError('bad_config', `${check.message} ${check.fix}`)
  if (dsh) guide.done(`Found DSH ${dsh.version}`)
  return dsh
}

async function setUpPlugin(guide: Guide, home: string, install: Install, shortfalls: Shortfalls): Promise<void> {
  const dsh = await chooseDsh(guide, home)
  const missing: string[] = []
  for (const profile of PROFILES) {
    await shortfalls.survive(`the ${profile} profile`, async () => {
      const { kind } = await guide.busy('Installing the plugin', () => installPlugin(profile, { home, install, dsh }))
      if (kind === 'no-profile') missing.push(profile)
      else guide.done(`The plugin is in DSH's ${profile} profile${kind === 'theirs' ? ', as you added it' : ''}`)
    })
  }
  if (missing.length === PROFILES.length) throw DSH_MISSING
  for (const profile of missing) guide.info(`DSH has no ${profile} profile yet. Run it once, then this command again.`)
}

async function setUpService(guide: Guide, home: string, wanted: boolean | undefined): Promise<void> {
  // One that exists is written anew, since Node or this package may have moved.
  const settled = wanted ?? (serviceInstalled(home) || undefined)
  if (!(settled ?? (await guide.confirm('Start the daemon at each login?', { unasked: false })))) return
  await guide.step('Installing the login service', () => installService(home), String)
}

async function chooseRoute(guide: Guide, home: string): Promise<Route> {
  const routes = readRoutes(home)
  const [first, ...others] = routes.map(({ id }) => ({ value: id, label: id }))
  const id =
    first && others.length > 0 ? await guide.select('Which route gets a chat now?', [first, ...others]) : first?.value
  return routes.find((route) => route.id === id) as Route
}

function closingWords(guide: Guide, home: string, install: Install): void {
  if (install.copied) guide.info(howToRun(install))
  if (home !== join(homedir(), '.dsh-fusion')) guide.info(`DSH needs DSH_FUSION_HOME=${home} in its environment too.`)
}

async function setUpChatGpt(guide: Guide, home: string, options: SetupOptions): Promise<void> {
  const address = addressFromFlags(options)
  const shortfalls = new Shortfalls(guide)
  guide.intro('dsh-fusion setup')
  guide.info(NOTICE)
  const install = await guide.busy('Copying dsh-fusion', () => lastingInstall(home))
  await guide.step(
    'Starting the daemon',
    () => ensureDaemon(home, install),
    ({ port }) => `The daemon serves on port ${port}`,
  )
  await shortfalls.survive('the plugin', () => setUpPlugin(guide, home, install, shortfalls))
  await shortfalls.survive('the login service', () => setUpService(guide, home, options.service))
  await shortfalls.survive("Codex's entry", async () => refreshCodex(guide, home, install))
  const hasCodex = which.sync('codex', { nothrow: true }) !== null
  if (await guide.confirm('Also let Codex hand tasks to DSH?', { initial: hasCodex, unasked: false })) {
    await shortfalls.survive('Codex', () => setupCodex(guide, { home, service: false }))
  }
  const status = await shortfalls.survive('the tunnel', () => setUpAddress(guide, home, address))
  const route = status && (status.publicUrl || !guide.interactive) ? await chooseRoute(guide, home) : undefined
  const connected = status && route && (await connect(guide, home, { status, route, wait: options.wait }))
  const question = "Measure this chat's limits now? It takes about ten short requests."
  if (connected && (await guide.confirm(question, { unasked: false }))) {
    await shortfalls.survive('the probe', () =>
      runProbe(guide, home, { route: route.id, turns: true, wait: 300, save: false }),
    )
  }
  closingWords(guide, home, install)
  shortfalls.throwIfAny('dsh-fusion setup')
  if (!route) return guide.outro('Run `dsh-fusion setup` again when you have an address.')
  const web = findDsh(home)?.source === 'private' ? '`dsh-fusion dsh web`' : 'DSH Web'
  guide.outro(
    `${connected ? 'Done. Start' : 'Then start'} or restart ${web}, and choose ${route.modelId} in its model picker.`,
  )
}

export async function setup(
  home: string,
  target: 'codex' | 'claude' | undefined,
  options: SetupOptions,
): Promise<void> {
  if (!target) return setUpChatGpt(Guide.asking('setup', options), home, options)
  if (options.publicUrl !== undefined || options.tunnel || options.wait) {
    throw new FusionError(
      'bad_request',
      '--public-url, --tunnel and --wait are for ChatGPT. Use them with plain `dsh-fusion setup`.',
    )
  }
  const guide = Guide.asking(`setup ${target}`, options)
  guide.intro(`dsh-fusion setup ${target}`)
  if (target === 'codex') await setupCodex(guide, { home, service: options.service ?? true })
  else await setupClaude(guide, { home })
  if (target === 'claude' && options.service) await setUpService(guide, home, true)
  guide.outro('Done. `dsh-fusion doctor` checks it at any time.')
}
