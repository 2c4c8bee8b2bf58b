// Names the step at which a self-test failed, in words that can be pasted into a bug.
import { homedir } from 'node:os'
import { pathToFileURL } from 'node:url'
import { stripVTControlCharacters } from 'node:util'
import type { PluginLoad } from '../../../../config/plugin-loads.ts'
import type { Execution } from '../../../integrations/execute.ts'
import type { Fault, Script } from './script.ts'
import { ANSWER, STEPS } from './task.ts'

const BROKEN = /dsh-fusion cannot be loaded|failed to (import|apply|load)\b.*dsh-fusion/
/** DSH 0.2 goes on without a bundle that it cannot read, and may even exit with 0. */
const SKIPPED = /skipping profile bundle|NO_ADAPTER/
const TELLING = /error|fail|cannot|skipping|invalid|denied|not |^dsh:/i
/** A path up to its last name. A folder's name may hold a pair of brackets, as in "Acme (client)". */
const FOLDERS = /(?<![\w@.-])(?:file:|~|[A-Za-z]:)?[\\/](?:(?:[^\\/'"\n:()]|\([^\\/\n()]*\))*[\\/])*/g

function whyNotLoaded({ ok, output }: Execution): Omit<Fault, 'evidence'> {
  if (BROKEN.test(output)) return { step: 'plugin', problem: 'The plugin is broken, so DSH could not load it.' }
  if (ok || SKIPPED.test(output)) return { step: 'bundle', problem: "DSH skipped the plugin's bundle." }
  return { step: 'start', problem: 'DSH did not start.' }
}

export function faultOf(run: Execution, load: PluginLoad | undefined, { fault, decided }: Script): Fault | undefined {
  if (fault) return fault
  const evidence = run.output
  if (decided === 0 && !load) return { ...whyNotLoaded(run), evidence }
  if (decided === 0) {
    const problem = load?.accepted
      ? 'DSH loaded the plugin, but no model call came through its adapter.'
      : "DSH refused the plugin's adapter."
    return { step: 'adapter', problem, evidence }
  }
  const step = STEPS[decided - 1]
  if (step) return { step: step.name, problem: "DSH did not act on the adapter's answer.", evidence }
  if (run.ok && run.output.includes(ANSWER)) return undefined
  return { step: 'answer', problem: 'DSH did not print the answer and exit with 0.', evidence }
}

/** The few lines that say most, with nothing left of a path but its last name. `folders` may hold spaces. */
export function publicLines(evidence: string, folders: string[]): string[] {
  const known = [...folders, homedir()].flatMap((folder) => [pathToFileURL(folder).href, folder])
  const lines = known
    .sort((a, b) => b.length - a.length)
    .reduce((text, folder) => text.replaceAll(folder, '~'), stripVTControlCharacters(evidence))
    .replace(FOLDERS, '…/')
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line && !/^(at|throw) /.test(line))
  const telling = lines.filter((line) => TELLING.test(line))
  return [...new Set(telling.length > 0 ? telling : lines)].slice(0, 4).map((line) => line.slice(0, 300))
}
