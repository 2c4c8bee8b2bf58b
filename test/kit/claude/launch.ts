// Runs the Claude Code that `npm test` installs in this folder, cut off from the user's config and from the network.
import { globSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const PACKAGES = fileURLToPath(new URL('node_modules/.pnpm', import.meta.url))
const NATIVE = '*claude-code-*/node_modules/*/claude-code-*/claude{,.exe}'
/** The native program. The package's own command needs an install script, and those are not run. */
export const CLAUDE_BIN: string = join(PACKAGES, globSync(NATIVE, { cwd: PACKAGES })[0] ?? '')

/** The variables of a Claude Code that keeps its config in `folder`, and for which `modelUrl` is the only way out. */
export function claudeEnv(folder: string, modelUrl: string): Record<string, string> {
  return {
    CLAUDE_CONFIG_DIR: folder,
    ANTHROPIC_BASE_URL: modelUrl,
    ANTHROPIC_API_KEY: 'key-of-the-mock',
    HTTPS_PROXY: modelUrl,
    NO_PROXY: '127.0.0.1,localhost',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    DISABLE_TELEMETRY: '1',
    DISABLE_ERROR_REPORTING: '1',
    DISABLE_AUTOUPDATER: '1',
  }
}
