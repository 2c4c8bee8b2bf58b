// Codex's calls do not say that it is in Plan mode, and neither does its app server. Its log of the thread does.
import { glob, open } from 'node:fs/promises'
import { join } from 'node:path'
import type { Caller } from '../extension.ts'
import { parentOf } from './parent.ts'

/** In the event that starts each turn. No message can imitate it, since quotes are escaped inside a JSON string. */
const MARKER = '"collaboration_mode_kind":"'
const CHUNK_BYTES = 256 * 1024

/** Reads from the end, since a log can have hundreds of megabytes. */
async function latestMode(path: string): Promise<string | undefined> {
  const file = await open(path)
  try {
    const buffer = Buffer.alloc(CHUNK_BYTES + MARKER.length + 32)
    for (let end = (await file.stat()).size; end > 0; end -= CHUNK_BYTES) {
      const { bytesRead } = await file.read(buffer, 0, buffer.length, Math.max(0, end - CHUNK_BYTES))
      const modes = buffer.toString('latin1', 0, bytesRead).matchAll(new RegExp(`${MARKER}(\\w+)"`, 'g'))
      const mode = [...modes].at(-1)?.[1]
      if (mode) return mode
    }
    return undefined
  } finally {
    await file.close()
  }
}

/** False for any other caller, and for a thread that keeps no log. */
export async function isPlanning(caller: Caller): Promise<boolean> {
  const parent = parentOf(caller)
  if (!parent || !/^[\w-]+$/.test(parent.threadId)) return false
  const sessions = join(parent.codexHome, 'sessions')
  const logs: string[] = []
  for await (const log of glob(`*/*/*/rollout-*${parent.threadId}*.jsonl`, { cwd: sessions })) logs.push(log)
  // Their names start with the time.
  const newest = logs.sort().at(-1)
  return newest !== undefined && (await latestMode(join(sessions, newest))) === 'plan'
}
