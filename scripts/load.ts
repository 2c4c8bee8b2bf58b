// 100 Brains and 100 sessions take 10,000 steps, while 5,000 clients begin a poll and vanish.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { connect } from 'node:net'
import { setTimeout as delay } from 'node:timers/promises'
import { WAIT } from '../src/scripted-brain/scripted-brain.ts'
import { spawnDaemon, writeHome } from '../test/kit/daemon-process.ts'
import { inScratchFolder, journalBytes, residentMegabytes, SECRETS } from '../test/kit/scratch.ts'
import { Workload } from '../test/kit/stress/workload.ts'

const [SESSIONS, STEPS, CLIENTS, CAP_MB] = [100, 100, 5000, 32]
/** The vanishing clients have a route of their own: each claim that one took would cost a session its stall time. */
const OTHER = { modelId: 'other', bindingKey: `other ${SECRETS.bindingKey}` }

async function vanish(port: number, index: number): Promise<void> {
  const params = { name: WAIT, arguments: { bindingKey: OTHER.bindingKey, cursor: 'start' } }
  const body = JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'tools/call', params })
  const head = [
    ...['POST /brain-mcp HTTP/1.1', `host: 127.0.0.1:${port}`, `authorization: Bearer ${SECRETS.staticToken}`],
    ...['content-type: application/json', 'accept: application/json, text/event-stream'],
    ...[`content-length: ${body.length}`, 'expect: 100-continue', '', ''],
  ]
  const socket = connect(port, '127.0.0.1').on('error', () => {})
  socket.write(head.join('\r\n'))
  // "100 Continue" shows that the daemon has taken the connection, and not only the kernel.
  await once(socket, 'data')
  // One in five leaves in the middle of its request.
  socket.write(index % 5 === 0 ? body.slice(0, -20) : body)
  await delay(200)
  socket.resetAndDestroy()
}

await inScratchFolder(async (home) => {
  const daemon = await spawnDaemon(writeHome(home, SECRETS, { journal: { maxMegabytes: CAP_MB } }, [{}, OTHER])).serving
  const workload = new Workload()
  const memory: number[] = []
  let vanished = 0
  const leaving = Array.from({ length: 100 }, async () => {
    while (vanished < CLIENTS) await vanish(daemon.port, vanished++)
  })
  let largestJournal = 0
  const watch = setInterval(() => {
    const done = workload.steps / (SESSIONS * STEPS)
    largestJournal = Math.max(largestJournal, journalBytes(home) / 2 ** 20)
    if (done * 10 >= memory.length + 1) memory.push(Math.round(residentMegabytes(daemon.pid)))
  }, 20)
  try {
    const began = performance.now()
    for (let count = 0; count < SESSIONS; count++) workload.addBrain(`${daemon.url}/brain-mcp`)
    await workload.run(home, SESSIONS, (step) => step < STEPS)
    const seconds = (performance.now() - began) / 1000
    await Promise.all(leaving)
    if (memory.length < 10) memory.push(Math.round(residentMegabytes(daemon.pid)))

    console.log(`${workload.steps} steps in ${seconds.toFixed(0)} s, and ${vanished} clients that vanished`)
    console.log(`Resident MB after each tenth of the steps: ${memory.join(' ')}`)
    console.log(`Largest journal: ${largestJournal.toFixed(1)} MB, with a cap of ${CAP_MB} MB`)
    assert(largestJournal < CAP_MB, 'The journal passed its cap.')
    assert(Math.max(...memory.slice(5)) < 1.15 * Math.max(...memory.slice(0, 5)), 'Memory kept growing.')
  } finally {
    clearInterval(watch)
    await daemon.stop()
  }
})
