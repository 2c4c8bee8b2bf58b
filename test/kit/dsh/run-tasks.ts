import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { type BrainReply, type Decide, ScriptedBrain } from '../../../src/scripted-brain/scripted-brain.ts'
import { spawnDaemon, writeHome } from '../daemon-process.ts'
import { SECRETS } from '../scratch.ts'
import { type DshProcess, type DshResult, fusionRows, type PatchRow, spawnHeadless } from './launch.ts'

export interface Task {
  prompt: string
  /** Where its copy of the project goes. */
  cwd: string
  rows?: PatchRow[]
}

export interface RunOptions {
  /** A scratch folder for the daemon's and DSH's state. */
  folder: string
  project: string
  tasks: Task[]
  decide: Decide
  onReply(reply: BrainReply): void
  /** Fields of the route, beyond its names and key. */
  route?: object
}

/** Runs the tasks at once, each in its own headless DSH, through a daemon on free ports and one scripted Brain. */
export async function runTasks({
  folder,
  project,
  tasks,
  decide,
  onReply,
  route = {},
}: RunOptions): Promise<DshResult[]> {
  const home = writeHome(join(folder, 'state'), SECRETS, {}, [route])
  const daemon = spawnDaemon(home)
  const stopBrain = new AbortController()
  const running: DshProcess[] = []
  try {
    const url = `${(await daemon.serving).url}/brain-mcp`
    const brain = new ScriptedBrain({ url, token: SECRETS.staticToken, bindingKey: SECRETS.bindingKey, decide })
    for (const [index, { prompt, cwd, rows = [] }] of tasks.entries()) {
      cpSync(project, cwd, { recursive: true })
      running.push(
        spawnHeadless(prompt, { folder: join(folder, `dsh-${index}`), cwd, home, rows: [...fusionRows(), ...rows] }),
      )
    }
    const results = Promise.all(running.map(({ done }) => done))
    // The Brain ends first only by throwing.
    await Promise.race([results, brain.on('reply', onReply).run(stopBrain.signal)])
    return await results
  } finally {
    stopBrain.abort()
    await Promise.all(running.map((dsh) => dsh.stop()))
    await daemon.stop()
  }
}
