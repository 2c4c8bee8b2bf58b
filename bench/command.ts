import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { BIN } from '../test/kit/daemon-process.ts'

/** Runs the built CLI, with the state folder as the user's home too, and gives what it printed. */
export async function command(home: string, ...args: string[]): Promise<string> {
  const env = { ...process.env, DSH_FUSION_HOME: home, HOME: home, DSH_HOME: home, CODEX_HOME: home }
  return (await promisify(execFile)(process.execPath, [BIN, ...args], { env, maxBuffer: 2 ** 30 })).stdout
}
