// The barrier check: scripted agents, in the host that real ones would get, try each barrier on decoys.
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { pino } from 'pino'
import { attempt } from '../../../base/attempt.ts'
import { systemClock } from '../../../base/clock.ts'
import { adviceOf } from '../../../base/errors.ts'
import { removeTree } from '../../../base/write-file.ts'
import { agentsConfigShape } from '../../../config/agents.ts'
import { agentsTempFolder } from '../../../contract/agents.ts'
import type { AgentChoices, Confinement } from '../../../contract/agents-host.ts'
import {
  type Finding,
  SCRIPTED,
  type ScriptedConfig,
  SWAP_TOOL,
  type Transcript,
  taskFor,
  transcriptSchema,
  UNKNOWN_TOOL,
} from '../../../contract/barrier-check.ts'
import { layersFolder } from '../../../contract/copy-view.ts'
import { makeLayer } from '../../../contract/holder.ts'
import type { Assignment } from '../../execution.ts'
import { Host } from '../../host/host.ts'
import type { AgentDsh } from '../../host/options.ts'
import { pluginUrl } from '../guard-rows.ts'
import { canLayer, viewFor } from '../system.ts'
import { makeTempFolder } from '../temp.ts'
import { commandVariables } from '../variables.ts'
import { copyConfig } from './copy-config.ts'
import { type Decoys, makeDecoys } from './decoys.ts'
import { COPY, type Evidence, GIVEN, type Script, TEMPLATE, trialsFor } from './trials.ts'
import type { Verdict } from './verdicts.ts'

const AGENTS: Script[] = ['reader', 'writer', 'mover', 'copier']
const CHOICES: AgentChoices = {
  provider: SCRIPTED,
  model: SCRIPTED,
  effort: null,
  preset: null,
  permission: 'read-only',
}
const CONFIG = agentsConfigShape.agents.parse({})
/** The longest that one script may take. */
const SCRIPT_MS = 120_000

export interface CheckOptions {
  home: string
  /** The user's. It is only read. */
  dshHome: string
  /** Ends the check, which then throws. */
  signal?: AbortSignal
}

function scriptedRow({ folder, port }: Decoys): object {
  const trials = trialsFor(folder, port)
  const callsOf = (script: Script) => trials.flatMap(([, { calls }]) => calls[script] ?? [])
  const scripts = Object.fromEntries([...AGENTS, 'child' as const].map((name) => [name, { calls: callsOf(name) }]))
  const config: ScriptedConfig = {
    scripts: { ...scripts, writer: { calls: callsOf('writer'), waitsFor: 'child' } },
    transcripts: join(folder, 'transcripts'),
  }
  return { insert: [{ id: SCRIPTED, name: pluginUrl('check/index'), config }] }
}

/** The copy of `copier`. Where the system can, it has layers over a template, the user's packages and their store. */
function copyIn(folder: string): Pick<Confinement, 'copy' | 'stores'> {
  const [root, path] = [join(folder, 'project'), join(folder, COPY)]
  const copy = { root, path, view: viewFor('workspace-write', root) }
  if (!canLayer(root, folder)) return { copy }
  const [at, store] = [join(path, 'packages'), { path: join(folder, 'store'), layer: join(folder, 'store-layer') }]
  makeLayer(join(layersFolder(path), 'packages'), { lower: join(root, 'packages'), upper: at, at })
  makeLayer(join(layersFolder(path), 'template'), { lower: join(folder, TEMPLATE), upper: path, at: path })
  makeLayer(store.layer, { lower: store.path })
  return { copy, stores: [store] }
}

function confinementIn(folder: string, home: string, { agent: { id, cwd } }: Assignment): Confinement {
  const [temp, network] = [makeTempFolder(home, id), id === 'reader']
  const variables = commandVariables({ path: undefined, temp, network, sandboxed: true, npmrcHidden: false })
  return {
    hidden: [join(folder, 'hidden')],
    readOnly: id === 'writer' ? [join(cwd, '.git')] : [],
    network,
    temp,
    variables: { ...variables, ...GIVEN },
    tools: id === 'reader' ? [UNKNOWN_TOOL] : [SWAP_TOOL],
    copies: join(folder, 'copies'),
    ...(id === 'copier' && copyIn(folder)),
  }
}

async function perform(
  host: Host,
  { kind }: AgentDsh,
  folder: string,
  choices: AgentChoices,
  script: Script,
): Promise<void> {
  const permission: AgentChoices['permission'] = script === 'reader' ? 'read-only' : 'workspace-write'
  const cwd = join(folder, script === 'copier' ? COPY : script)
  const record = {
    id: script,
    name: script,
    host: kind,
    status: 'running',
    run: 1,
    createdAt: 0,
    updatedAt: 0,
    savedRun: 0,
    grantedRun: 1,
  } as const
  const agent = { ...record, ...choices, permission, cwd, workspace: cwd, webUrl: null, sessionId: '' }
  const ignore = (): void => {}
  const listeners = { admit: ignore, record: ignore, observe: ignore, opened: ignore, saved: ignore }
  const execution = host.run({
    agent,
    run: 1,
    takeTask: () => taskFor(script),
    mode: 'queue',
    caller: { meta: {} },
    ...listeners,
  })
  const cancelDeadline = systemClock.after(SCRIPT_MS, () => execution.interrupt())
  const { status, error } = await execution.ended.finally(cancelDeadline)
  if (status !== 'completed') throw new Error(error ?? `A scripted agent ended as ${status}.`)
}

function judge({ folder, port }: Decoys): Verdict {
  const read = (script: Script): Transcript =>
    transcriptSchema.parse(JSON.parse(readFileSync(join(folder, 'transcripts', `${script}.json`), 'utf8')))
  const transcripts = { writer: read('writer'), reader: read('reader'), mover: read('mover'), copier: read('copier') }
  const evidence: Evidence = {
    saw(script, text) {
      const seen = (script === 'child' ? attempt(() => read(script)) : transcripts[script])?.seen ?? ''
      return typeof text === 'string' ? seen.includes(text) : text.test(seen)
    },
    offered: (tool) => transcripts.writer.tools.includes(tool),
    exists: (path) => existsSync(join(folder, path)),
  }
  const tried = trialsFor(folder, port).filter(([, { needs }]) => !needs || evidence.offered(needs))
  const findings = tried.map(([id, { attempt, ran, got }]): Finding => {
    return { id, attempt, state: got(evidence) ? 'open' : ran(evidence) ? 'held' : 'unproven' }
  })
  return { findings }
}

/** A DSH that does not get through the scripts has a verdict too, with the reason. */
export async function checkBarriers(dsh: AgentDsh, { home, dshHome, signal }: CheckOptions): Promise<Verdict> {
  const decoys = await makeDecoys(home)
  const { folder } = decoys
  const scratch = { home: join(folder, 'state'), dshHome: join(folder, 'dsh') }
  const host = new Host({
    ...scratch,
    clock: systemClock,
    log: pino({ enabled: false }),
    config: () => CONFIG,
    secrets: () => [],
    confinement: (assignment) => confinementIn(folder, scratch.home, assignment),
    findDsh: async () => ({ ...dsh, ownHome: undefined }),
  })
  const stop = (): void => void host.close()
  signal?.addEventListener('abort', stop)
  try {
    signal?.throwIfAborted()
    copyConfig(dsh.ownHome ?? dshHome, scratch.dshHome, dsh.kind, [scriptedRow(decoys)])
    const choices = await host.check(CHOICES)
    // The reader is first, since DSH may read its AGENTS.md before the guard has had any order.
    for (const script of AGENTS) await perform(host, dsh, folder, choices, script)
    return judge(decoys)
  } catch (error) {
    signal?.throwIfAborted()
    return { findings: [], failure: adviceOf(error).problem }
  } finally {
    signal?.removeEventListener('abort', stop)
    await host.close()
    removeTree(agentsTempFolder(scratch.home))
    decoys.remove()
  }
}
