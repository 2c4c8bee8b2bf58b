import { callWeb, fusionRows, isolateDsh, spawnHeadless, spawnWeb, webUrl } from '../kit/dsh/launch.ts'
import { tempFolder } from './daemon.ts'
import { onFinished } from './lifetime.ts'

export { DSH_BIN, DSH_MODULES, fusionRows, PLUGIN } from '../kit/dsh/launch.ts'

/** DSH's adapter for other makers' models. Only one test uses it, and it is two thirds of the files that a boot loads. */
const UNUSED = [{ id: 'llm-pi-ai', disabled: true }]

/** `isolateDsh` without the unused adapter. Benchmarks keep that, since users have it. */
export function isolateLightDsh(folder, rows = []) {
  return isolateDsh(folder, [...UNUSED, ...rows])
}

/** The variables of a fresh DSH home with the network rows off and `rows` applied to every profile. */
export function dshEnv(rows = []) {
  return isolateLightDsh(tempFolder(), rows)
}

function untilTestEnds(
  start,
  home,
  { folder = tempFolder(), cwd = tempFolder(), rows = fusionRows(), ...options } = {},
) {
  const dsh = start({ folder, cwd, home, rows: [...UNUSED, ...rows], ...options })
  onFinished(async () => void (await dsh.stop('SIGKILL')))
  return { ...dsh, cwd }
}

/** Starts one task in headless DSH, with the built plugin on the daemon of `home`. Options: `DshOptions`. */
export function headless(home, task, options = {}) {
  return untilTestEnds((all) => spawnHeadless(task, all), home, options)
}

/** Runs DSH Web until the test ends. Options: `DshOptions`, and `port`. */
export async function startWeb(home, { port = 0, ...options } = {}) {
  const web = untilTestEnds((all) => spawnWeb(all, port), home, options)
  const url = await webUrl(web)
  return { ...web, url, call: (method, payload) => callWeb(url, method, payload) }
}
