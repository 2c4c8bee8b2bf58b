import { fork } from 'node:child_process'
import { once } from 'node:events'
import { request } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { connect } from '../src/scripted-brain/connection.ts'

export interface Baseline {
  pid: number
  /** What its Brain has spent. */
  cost: { calls: number; bytes: number }
  /** Resolves with the decision. */
  ask(snapshot: object): Promise<unknown>
  stop(): Promise<unknown>
}

/** The whole-snapshot server, with a Brain that reads every page and answers `decision`. */
export async function startBaseline(folder: string, pageBytes: number, decision: object): Promise<Baseline> {
  const child = fork(new URL('baseline-server.ts', import.meta.url), [join(folder, 'baseline.json'), String(pageBytes)])
  const [port] = await once(child, 'message')
  const call = connect({ url: `http://127.0.0.1:${port}/mcp`, token: 'none', bare: true })
  const cost = { calls: 0, bytes: 0 }
  async function serve(): Promise<never> {
    for (;;) {
      const { text } = await call('wait', {})
      const { nonce } = JSON.parse(text.slice(0, text.indexOf('\n')))
      cost.calls += nonce ? 2 : 1
      cost.bytes += Buffer.byteLength(text)
      if (nonce) await call('submit', { nonce, ...decision })
    }
  }
  // Its last poll breaks when the server ends.
  serve().catch(() => {})
  return {
    pid: child.pid as number,
    cost,
    async ask(snapshot) {
      const sent = request({ host: '127.0.0.1', port, method: 'POST', path: '/ask' }).end(JSON.stringify(snapshot))
      return json((await once(sent, 'response'))[0])
    },
    stop() {
      child.kill()
      return once(child, 'exit')
    },
  }
}
