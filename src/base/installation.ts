import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { FusionError } from './errors.ts'
import { PACKAGE_ROOT } from './package-info.ts'

/** The two files that run a dsh-fusion. A version manager removes both with a version of Node, even while they run. */
export type Installation = [node: string, bin: string]

export const THIS_INSTALLATION: Installation = [process.execPath, join(PACKAGE_ROOT, 'bin', 'dsh-fusion.mjs')]

/** Why no process can be started from it any more. */
export function installationFault([node, bin]: Installation = THIS_INSTALLATION): FusionError | undefined {
  const causes = [
    ...(existsSync(node) ? [] : [`The Node that started dsh-fusion has been removed (${node}).`]),
    ...(existsSync(bin) ? [] : [`The dsh-fusion that is running has been removed (${bin}).`]),
  ]
  if (causes.length === 0) return undefined
  const fix = 'Run `dsh-fusion restart`, and then `dsh-fusion doctor` to see what else used it.'
  return new FusionError('internal', `${causes[0]} ${fix}`)
}
