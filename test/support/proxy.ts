import http from 'node:http'
import { connect } from 'node:net'
import { onTestFinished } from 'vitest'
import { listen } from '../access/support.ts'

/** A name that stands for a host on the internet. `OFFLINE` and the proxy both take it to loopback. */
export const FAR = 'far.test'

const resolver = `import dns from 'node:dns'
  const { lookup } = dns
  dns.lookup = (name, ...rest) => lookup(name === '${FAR}' ? '127.0.0.1' : name, ...rest)`
export const OFFLINE = { NODE_OPTIONS: `--import data:text/javascript,${encodeURIComponent(resolver)}` }

/** A company's proxy. It notes each call in `seen`, and carries only tunnels to `FAR`. */
export async function startProxy() {
  const seen = []
  const server = http.createServer((request, response) => {
    seen.push(request.url)
    response.writeHead(502).end()
  })
  server.on('connect', (request, socket) => {
    seen.push(request.url)
    const [host, port] = request.url.split(':')
    socket.on('error', () => {})
    if (host !== FAR) return socket.end('HTTP/1.1 502 Bad Gateway\r\n\r\n')
    const far = connect(Number(port), '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'))
    socket.pipe(far.on('error', () => socket.destroy())).pipe(socket)
    sockets.push(socket, far)
  })
  const sockets = []
  onTestFinished(() => void sockets.map((socket) => socket.destroy()))
  const url = `http://127.0.0.1:${await listen(server)}`
  const names = ['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY'].flatMap((name) => [name, name.toLowerCase()])
  /** Asks every program to send everything there. */
  const env = {
    ...Object.fromEntries(names.map((name) => [name, url])),
    NO_PROXY: '',
    no_proxy: '',
    NODE_USE_ENV_PROXY: '1',
  }
  return { url, seen, env }
}
