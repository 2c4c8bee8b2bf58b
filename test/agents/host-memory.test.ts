import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { serveAgents } from '../support/agents.ts'
import { tempFolder } from '../support/daemon.ts'
import { bash } from '../support/deepseek.ts'
import { hostWith } from '../support/host.ts'

const RUNS = 12

test("DSH frees the sessions that have closed, and runs with a small heap and the user's options", async () => {
  const file = join(tempFolder(), 'seen.json')
  vi.stubEnv('NODE_OPTIONS', '--expose-gc')
  const { run } = await hostWith(`
    const { writeFileSync } = await import('node:fs')
    const sessions = []
    ctx.on('agent/created', ({ agent }) => {
      if (agent.session.header.origin !== 'subagent') return
      if (sessions.length === ${RUNS}) {
        gc()
        const kept = sessions.filter((session) => session.deref()).length
        writeFileSync(${JSON.stringify(file)}, JSON.stringify({ kept, options: process.env.NODE_OPTIONS }))
      }
      sessions.push(new WeakRef(agent.session))
    })`)
  for (let count = 0; count <= RUNS; count++) expect(await run().ended).toMatchObject({ status: 'completed' })
  const { kept, options } = JSON.parse(readFileSync(file, 'utf8'))
  // A few may still be held, as by a timer that has yet to fire. A leak would keep them all.
  expect(kept).toBeLessThan(RUNS / 2)
  expect(options).toBe('--max-semi-space-size=16 --expose-gc')
})

test.skipIf(process.platform !== 'linux')("an agent's command does not get the daemon's tuning of malloc", async () => {
  const { run, daemon } = await serveAgents(({ results }) => results[0] ?? bash('echo "[$GLIBC_TUNABLES]"'))
  expect(readFileSync(`/proc/${daemon.pid}/environ`, 'utf8')).toContain('GLIBC_TUNABLES=glibc.malloc.arena_max=1')
  expect((await run('Go')).answer).toContain('[]')
})
