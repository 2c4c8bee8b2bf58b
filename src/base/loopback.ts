import { Agent, type IncomingMessage, type RequestOptions, request } from 'node:http'
import type { Readable } from 'node:stream'

/** The global agent follows the proxy variables under NODE_USE_ENV_PROXY, and a host program may replace it. */
const agent = new Agent({ keepAlive: true, timeout: 5000 })

/** Calls a port of this machine, never through a proxy. The reply is unread, and may take any time. */
export function callLoopback(
  options: RequestOptions & { port: number },
  body?: string | Readable,
): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const call = request({ ...options, host: '127.0.0.1', agent }, resolve).on('error', reject)
    if (typeof body === 'object') body.on('error', (error) => call.destroy(error)).pipe(call)
    else call.end(body)
  })
}

export function isLoopback(hostname: string): boolean {
  return ['127.0.0.1', 'localhost', '[::1]'].includes(hostname)
}

/** Plain HTTP would carry tokens in clear, so it is for loopback only. */
export function isSecureUrl(url: URL): boolean {
  return url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback(url.hostname))
}
