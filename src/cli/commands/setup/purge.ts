import { existsSync, lstatSync, readdirSync, rmdirSync } from 'node:fs'
import { basename, join } from 'node:path'
import { removeTree } from '../../../base/write-file.ts'
import { copiesFolder } from '../../../contract/agents.ts'
import { templatesFolder, unusedTemplates } from '../../../contract/copy-view.ts'
import { agentsWithSpentCopies } from '../../../daemon/inspect-journal.ts'

const OUR_FILES = [
  /^(config|model-bindings|daemon|supervisor|clients|default-model)\.json$/,
  /^journal\.sqlite(-wal|-shm)?$/,
  /^daemon(\.\d+)?\.log$/,
  /^(config|lifecycle|app|clients)\.lock$/,
  /^(agents-token|plugin-loads|disk-reserve|cloudflared\.yml|service\.mjs|service-task\.xml)$/,
  // What an interrupted command leaves.
  /^(app\.new|write-test|codex-probe-\w{6})$/,
]
const DRAFT = /\.[0-9a-f-]{36}\.tmp$/

export function isOurFile(name: string): boolean {
  return OUR_FILES.some((pattern) => pattern.test(name.replace(DRAFT, '')))
}

/** Deletes `names` in `folder`, and then the folder if nothing else is in it. Returns what is left. */
function clear(folder: string, names: string[]): string[] {
  if (!existsSync(folder)) return []
  for (const name of names) removeTree(join(folder, name))
  const left = readdirSync(folder)
  if (left.length === 0 && !lstatSync(folder).isSymbolicLink()) rmdirSync(folder)
  return left
}

/** Without these, a config.json in the folder is that of some other program. */
function isStateFolder(home: string): boolean {
  return ['journal.sqlite', 'model-bindings.json'].some((name) => existsSync(join(home, name)))
}

/** The programs that set-up put in the state folder: this package, DSH and Codex. */
export function removeCopies(home: string): void {
  if (!isStateFolder(home)) return
  clear(join(home, 'private'), ['dsh', 'codex'])
  if (existsSync(join(home, 'app', 'stamp'))) clear(join(home, 'app'), ['node_modules', 'stamp'])
}

/** Deletes the agents' copies, but for those whose work is nowhere else. Returns those. Call before `purgeHome`. */
export function purgeAgentCopies(home: string): string[] {
  const [spent, copies] = [agentsWithSpentCopies(join(home, 'journal.sqlite')), copiesFolder(home)]
  clear(copies, spent)
  clear(
    templatesFolder(copies),
    unusedTemplates(copies).map((folder) => basename(folder)),
  )
  const kept = clear(copies, []).map((name) => join(copies, name))
  return kept.filter((path) => path !== templatesFolder(copies))
}

/** DSH_FUSION_HOME may name a folder that holds other things too, so only what we know goes. Returns the rest. */
export function purgeHome(home: string): string[] {
  if (!existsSync(home)) return []
  if (basename(home) === '.dsh-fusion') return clear(home, readdirSync(home))
  if (!isStateFolder(home)) return readdirSync(home)
  // The browser's profile is signed in to ChatGPT, so it must go too. Our extension beside it shows that it is ours.
  const browser = join(home, 'browser')
  if (existsSync(join(browser, 'dsh-fusion-autowake'))) clear(browser, ['profile', 'dsh-fusion-autowake'])
  clear(join(home, 'agents'), [
    'host',
    'host.patch.yml',
    'results',
    'checkpoints',
    'task-key',
    'queued',
    'work',
    'stores',
  ])
  return clear(home, readdirSync(home).filter(isOurFile))
}
