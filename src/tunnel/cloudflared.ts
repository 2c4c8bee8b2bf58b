import { z } from 'zod'
import { attempt } from '../base/attempt.ts'
import { isLoopback } from '../base/loopback.ts'
import { exemptLoopback } from '../base/proxy.ts'
import { type AccessConfig, originSchema } from '../config/access.ts'

/** cloudflared takes most options from `TUNNEL_*`. These only say how it reaches Cloudflare, not what it exposes. */
const KEPT_VARIABLES = /^TUNNEL_(TRANSPORT_PROTOCOL|EDGE_\w+|REGION)$/

/** `configPath` is a file of ours: ingress rules in the user's own would win over `--url`, and expose other services. */
export function invocation(
  { kind, token }: AccessConfig['tunnel'],
  port: number,
  configPath: string,
): { args: string[]; env: NodeJS.ProcessEnv } {
  const kept = Object.entries(process.env).filter(([name]) => !name.startsWith('TUNNEL_') || KEPT_VARIABLES.test(name))
  const env = exemptLoopback(Object.fromEntries(kept))
  const args = ['tunnel', '--config', configPath, '--no-autoupdate', '--grace-period', '1s']
  if (kind === 'quick') return { args: [...args, '--url', `http://127.0.0.1:${port}`], env }
  // Any user of the machine can read a command line.
  return { args: [...args, 'run'], env: { ...env, TUNNEL_TOKEN: token } }
}

const ingressSchema = z.object({
  ingress: z.array(z.object({ hostname: z.string().optional(), service: z.string() })),
})

/** The public host name that a named tunnel sends to our port, from the rules that Cloudflare gave it. */
function namedUrl(quoted: string, port: number): string | undefined {
  return attempt(() => {
    const rule = ingressSchema.parse(JSON.parse(JSON.parse(quoted))).ingress.find(({ hostname, service }) => {
      const target = URL.parse(service)
      return hostname && !hostname.includes('*') && target && isLoopback(target.hostname) && target.port === `${port}`
    })
    return rule && originSchema.parse(`https://${rule.hostname}`)
  })
}

export type LogEvent =
  | { type: 'url'; url: string }
  | { type: 'connected' | 'disconnected'; connection: string }
  | { type: 'error'; message: string }

/** What a line of cloudflared's log says, if anything that matters here. */
export function readLogLine(line: string, port: number): LogEvent | undefined {
  const rules = /^\S+ INF Updated to new configuration config=("(?:[^"\\]|\\.)*")/.exec(line)?.[1]
  // Errors name api.trycloudflare.com, and the URLs of failed calls, which a stranger has a say in.
  const quick = /^(?:\S+ INF)?[\s|]*(https:\/\/(?!api\.)[a-z0-9-]+\.trycloudflare\.com)[\s|]*$/.exec(line)?.[1]
  const url = rules ? namedUrl(rules, port) : quick
  if (url) return { type: 'url', url }

  const [, level, message = line] = /^\S+ (DBG|INF|WRN|ERR|FTL) (.*)/.exec(line) ?? []
  const connection = /connIndex=(\d+)/.exec(message)?.[1] ?? '0'
  if (message.startsWith('Registered tunnel connection')) return { type: 'connected', connection }
  if (/^(Unregistered tunnel connection|Lost connection|Connection terminated|Retrying connection)/.test(message)) {
    return { type: 'disconnected', connection }
  }
  // What it prints as it gives up has no level.
  if (level === 'ERR' || level === 'FTL' || (!level && line.trim() && !line.startsWith("See '"))) {
    return { type: 'error', message }
  }
}
