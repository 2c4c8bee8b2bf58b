import { readFileSync, realpathSync } from 'node:fs'
import { basename, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { attempt } from '../base/attempt.ts'
import { noteLoad } from '../config/plugin-loads.ts'
import type { PluginContext } from './types.ts'

/** Later versions, Desktop among them, say who they are. An older one runs as `lib/bin.js`, based in its profile. */
function identify(ctx: PluginContext): { dshVersion: string; profile: string } {
  const { name, installAnchor } = ctx.get?.('profileContext') ?? {
    name: basename(fileURLToPath(ctx.baseUrl ?? '')),
    installAnchor: join(realpathSync(process.argv[1] ?? ''), '..', '..', 'package.json'),
  }
  return { dshVersion: JSON.parse(readFileSync(installAnchor, 'utf8')).version, profile: name }
}

/** Tells `doctor` and the dashboard that this DSH has loaded the plugin. */
export function reportIn(ctx: PluginContext, home: string, accepted: boolean): void {
  // A full disk or an unknown launcher must not cost the user their provider.
  attempt(() => noteLoad(home, { ...identify(ctx), accepted, at: Date.now() }))
}
