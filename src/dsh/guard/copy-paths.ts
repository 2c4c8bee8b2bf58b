// DSH's file tools run outside the sandbox, where the project's path still leads to the user's folder. So their paths
// are led to the files that the agent's commands see.
import { resolve } from 'node:path'
import { realPath } from '../../base/paths.ts'
import type { GuardOrder } from '../../contract/agents-guard.ts'
import { follow, toCopy, toProject } from '../../contract/copy-view.ts'
import type { Holders } from './holders.ts'

/** Where the file is that the agent means by `given`. Undefined if DSH would find it there by itself. */
export function inCopy(order: GuardOrder, holders: Holders, cwd: string, given: string): string | undefined {
  const { copy } = order.confinement
  if (!copy || copy.view === 'exposed' || !given.trim()) return undefined
  const meant =
    copy.view === 'placed'
      ? follow(copy, resolve(toProject(copy, cwd), given), (path) => holders.reach(order, path))
      : realPath(toCopy(copy, resolve(cwd, given)))
  return meant === realPath(resolve(cwd, given)) ? undefined : meant
}
