// How long Codex takes to wake, on real DSH and real Codex with scripted models.
// Run alone: npm run bench -- wake
import { EventEmitter, once } from 'node:events'
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import which from 'which'
import { type CodexClient, codexConfig, codexEnv, spawnAppServer, writeCodexConfig } from '../test/kit/codex/launch.ts'
import { type MockResponses, mockResponses } from '../test/kit/codex/responses.ts'
import { Tui } from '../test/kit/codex/tui.ts'
import { spawnDaemon, writeHome } from '../test/kit/daemon-process.ts'
import { serveDeepSeek } from '../test/kit/dsh/deepseek.ts'
import { DSH_MODULES, isolateDsh } from '../test/kit/dsh/launch.ts'
import { inScratchFolder, SECRETS } from '../test/kit/scratch.ts'
import { median, type Row, under } from './row.ts'

/** How long Codex is left waiting before each agent ends. */
const WAIT_MS = 300
const GOAL_MS = 250

interface Rig {
  model: MockResponses
  /** Emits `asked` with the function that answers an agent's model request. */
  agentModel: EventEmitter
  cwd: string
  rounds: number
  /** Model requests that Codex has made while it waited, over all rounds. */
  whileWaiting: number
}

/** Both resolve when the turn has ended with `lastWords`. */
interface User {
  prompt(text: string, lastWords: string): Promise<unknown>
  hears(lastWords: string): Promise<unknown>
}

async function measure(rig: Rig, name: string, user: User, answer = 'Done.'): Promise<Row> {
  const { model, agentModel, cwd, rounds } = rig
  const times: number[] = []
  for (let n = 0; n < rounds; n++) {
    const signal = AbortSignal.timeout(120_000)
    const asked = once(agentModel, 'asked', { signal })
    model.steps.push({ tool: 'dsh_start', args: { task: 'Report.', cwd } }, `Waiting ${n}.`, `Woken ${n}.`)
    await user.prompt(`Delegate ${n}.`, `Waiting ${n}.`)
    model.requests.length = 0
    const [finish] = await asked
    await sleep(WAIT_MS)
    rig.whileWaiting += model.requests.length
    const woken = once(model, 'request', { signal })
    const start = performance.now()
    finish(answer)
    const [{ at, input }] = await woken
    if (input.at(-1)?.name !== 'dsh_completion') throw new Error('Codex woke without the result.')
    times.push(at - start)
    await user.hears(`Woken ${n}.`)
  }
  return under(`From an agent's end to Codex's wake-up, ${name}`, 'ms', median(times), GOAL_MS)
}

async function threadUser(client: CodexClient, cwd: string, earlierTurns: number): Promise<User> {
  const threadId = await client.startThread({ cwd })
  const prompt = async (text: string): Promise<unknown> => (await client.prompt(threadId, text)).ended
  for (let n = 0; n < earlierTurns; n++) await prompt('Some context. '.repeat(100))
  return { prompt, hears: () => once(client, '/turn/completed') }
}

async function measureTui(rig: Rig, tui: Tui): Promise<Row> {
  try {
    await tui.ready()
    return await measure(rig, 'in the TUI', {
      prompt: (text, lastWords) => tui.type(text).then(() => tui.shows(lastWords)),
      hears: (lastWords) => tui.shows(lastWords),
    })
  } finally {
    tui.close()
  }
}

/** Timed from the last reply of the agent's model to the request in which Codex's model is given the result. */
export function benchWake({ rounds = 11 } = {}): Promise<Row[]> {
  return inScratchFolder(async (root) => {
    const cleanUp: (() => unknown)[] = []
    try {
      const agentModel = new EventEmitter()
      const deepSeek = await serveDeepSeek(() => new Promise((resolve) => agentModel.emit('asked', resolve)))
      const model = await mockResponses()
      cleanUp.push(deepSeek.close, model.close)
      const [user, cwd] = [join(root, 'user'), join(root, 'project')]
      mkdirSync(cwd)
      const home = writeHome(join(root, 'state'), SECRETS)
      const dsh = { ...isolateDsh(user, deepSeek.rows), ...deepSeek.env, DSH_NODE_MODULES: DSH_MODULES }
      const daemon = spawnDaemon(home, dsh)
      cleanUp.push(daemon.stop)
      await daemon.serving
      const env = codexEnv(user, model.url)
      writeCodexConfig(env, home, codexConfig(model.url, cwd))
      const { client, stop } = await spawnAppServer(env)
      cleanUp.push(stop)
      const rig = { model, agentModel, cwd, rounds, whileWaiting: 0 }
      const report = 'A line of the report.\n'.repeat(4600)
      const rows = [
        await measure(rig, 'short answer', await threadUser(client, cwd, 0)),
        await measure(rig, '100 KB answer', await threadUser(client, cwd, 0), report),
        await measure(rig, 'after 100 turns', await threadUser(client, cwd, 100)),
      ]
      if (which.sync('tmux', { nothrow: true })) rows.push(await measureTui(rig, new Tui(env, root, cwd)))
      else console.error('tmux is missing, so waking the TUI is not measured.')
      const measured = "Codex's model requests while it waits"
      return [...rows, { measure: measured, ours: String(rig.whileWaiting), goal: '0', met: rig.whileWaiting === 0 }]
    } finally {
      for (const run of cleanUp.toReversed()) await run()
    }
  })
}
