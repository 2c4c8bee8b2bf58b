// The profile that each kind of DSH boots for agents, and the rows that we lay over it.
import { existsSync, mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { attempt } from '../../base/attempt.ts'
import { createFile } from '../../base/write-file.ts'
import { HOST_PROFILE, type HostKind } from '../../contract/agents.ts'
import type { ServerConfig } from '../../contract/agents-acp.ts'
import { configOf, profileIn } from '../confinement/check/dsh-config.ts'
import { pluginUrl } from '../confinement/guard-rows.ts'

/** The base bundle gives these to every agent. With presets each agent brings its own, as in DSH Web. */
const PRESET_ROWS = `agent-instructions command-compact compaction-basic plan-mode skill-filesystem tool-bash tool-fs
  tool-fs-search tool-goal tool-jobs tool-pwsh tool-ralph tool-result-pruner tool-skill tool-str-replace-editor
  tool-subagent tool-subagent-control tool-subagent-fork tool-subagent-list-agents tool-todo tool-web tool-workflow
  workflow-worker-thread`.split(/\s+/)
/**
 * The first profile that DSH 0.2 boots takes the settings.yaml of 0.1 for itself, and Web would be left without.
 * DSH skips this row in a version whose plugin has another name, and only reads that file.
 */
const LEAVE_SETTINGS = { id: 'settings', name: '@deepseek-ai/dsh-settings', disabled: true }

/** DSH 0.1's adapter for other makers' models. It takes a sixth of the boot, and does nothing until it is set up. */
const OTHER_MAKERS = 'llm-pi-ai'

export interface Profile {
  name: string
  rows: object[]
}

/** The adapter that DSH 0.1 can boot without, unless the user's config names it or has a bundle that might. */
export function unusedAdapter(dshHome: string): string | undefined {
  const [homeRows, profileRows, , bundles] = configOf(dshHome, 'plugin')
  const settings = attempt(() => readFileSync(join(dshHome, 'settings.yaml'), 'utf8')) ?? ''
  const isNamed = [homeRows, profileRows, settings].some((text) => text.includes(OTHER_MAKERS))
  return isNamed || bundles.length > 0 ? undefined : OTHER_MAKERS
}

/** DSH 0.2 makes its profile `acp` itself. DSH 0.1 gets one of ours, with presets and our ACP server. */
export function prepareProfile(kind: HostKind, dshHome: string): Profile {
  if (kind === 'acp') return { name: 'acp', rows: existsSync(join(dshHome, 'settings.yaml')) ? [LEAVE_SETTINGS] : [] }
  const folder = profileIn(dshHome, kind)
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  const manifest = { name: HOST_PROFILE, private: true, dsh: { profile: { bundles: ['@deepseek-ai/dsh-base'] } } }
  const leftOut = unusedAdapter(dshHome)
  const config: ServerConfig = { resolveFrom: join(folder, 'package.json'), leftOut }
  createFile(config.resolveFrom, JSON.stringify(manifest, null, 2))
  // An agent has its name already, and a title would cost a model request.
  const switchedOff = ['hmr', 'session-title-llm', ...PRESET_ROWS, ...(leftOut ? [leftOut] : [])]
  const insert = [
    { id: 'code-runtime', name: '@deepseek-ai/dsh-code-runtime-worker-thread' },
    { id: 'agent-presets', name: '@deepseek-ai/dsh-agent-presets', config: { default: 'standard' } },
    { id: 'dsh-fusion-acp-server', name: pluginUrl('acp/server/index'), config },
  ]
  return { name: HOST_PROFILE, rows: [...switchedOff.map((id) => ({ id, disabled: true })), { insert }] }
}
