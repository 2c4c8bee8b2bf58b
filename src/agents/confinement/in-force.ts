import { existsSync } from 'node:fs'
import type { Confinement } from '../../contract/agents-host.ts'
import { templateOf, toProject } from '../../contract/copy-view.ts'
import { removePlaceholders } from '../../contract/placeholders.ts'

/** Those of the runs under way. */
const inForce = new Set<Confinement>()

/** A placeholder may stand where the copy lacks something of its template's, which its removal would bring back. */
function coversTemplate({ copy }: Confinement, path: string): boolean {
  const template = copy && templateOf(copy.path)
  return Boolean(template && existsSync(toProject({ root: template.folder, path: copy.path }, path)))
}

/** Returns what to call when the run is over. That removes the placeholders which no other run needs. */
export function putInForce(confinement: Confinement): () => void {
  inForce.add(confinement)
  return () => {
    inForce.delete(confinement)
    // Removing a placeholder would undo the mount on it in another run's sandbox.
    const needed = new Set([...inForce].flatMap(({ readOnly }) => readOnly))
    removePlaceholders(confinement.readOnly.filter((path) => !needed.has(path) && !coversTemplate(confinement, path)))
  }
}
