import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'
import type { Dice } from '../simulation/dice.ts'

export interface LossyProxy {
  port: number
  /** The loopback port behind it. */
  target: number
  faults: { dropped: number; halfOpened: number }
  close(): void
}

/** At a share of the chunks that pass, it closes the connection, or only one end of it while the other hears nothing. */
export async function startProxy(dice: Dice, share: number): Promise<LossyProxy> {
  const sockets = new Set<Socket>()
  const server = createServer({ noDelay: true }, (client) => {
    const ends = [client, connect({ host: '127.0.0.1', port: proxy.target, noDelay: true })] as const
    let broken = false
    for (const [from, to] of [ends, [ends[1], ends[0]]] as const) {
      sockets.add(from)
      from.on('error', () => {})
      from.on('close', () => {
        sockets.delete(from)
        if (!broken) to.destroySoon()
      })
      from.on('data', (chunk) => {
        if (broken) return
        if (!dice.chance(share)) return void to.write(chunk)
        broken = true
        const closing = dice.pick([[from, to], [from, to], [from], [to], []])
        proxy.faults[closing.length === 2 ? 'dropped' : 'halfOpened']++
        for (const socket of closing) socket.destroy()
      })
    }
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address() as AddressInfo
  const proxy: LossyProxy = {
    port,
    target: 0,
    faults: { dropped: 0, halfOpened: 0 },
    close() {
      server.close()
      for (const socket of sockets) socket.destroy()
    },
  }
  return proxy
}
