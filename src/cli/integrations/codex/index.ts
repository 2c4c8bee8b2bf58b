import type { Guide } from '../../ui/guide.ts'
import { uninstallClaude } from '../claude.ts'
import { uninstallCodex } from './setup-codex.ts'

export { setupClaude } from '../claude.ts'
export { installPrivateDsh } from '../private-copies.ts'
export { checkClients } from './checks.ts'
export { refreshCodex, setupCodex } from './setup-codex.ts'

/** Takes back what `setup codex` and `setup claude` changed outside the state folder. */
export async function uninstallClients(guide: Guide, home: string): Promise<void> {
  uninstallCodex(guide, home)
  await uninstallClaude(guide, home)
}
