import { messageOf } from '../../../base/errors.ts'
import { fetch } from '../../../base/fetch.ts'
import { BRAIN_PATH } from '../../../config/access.ts'
import type { Status } from '../../../contract/status.ts'
import { type Check, fail, ok } from '../../ui/check.ts'

interface Reply {
  status: number
  challenge: string
  body: Record<string, unknown> | undefined
}

async function get(url: string, method = 'GET'): Promise<Reply> {
  const reply = await fetch(url, { method, redirect: 'manual', signal: AbortSignal.timeout(10_000) })
  const body = (await reply.json().catch(() => undefined)) as Reply['body']
  return { status: reply.status, challenge: reply.headers.get('www-authenticate') ?? '', body }
}

/** Takes the first steps that ChatGPT takes. It sends no credential, as the address may turn out to be a stranger's. */
export async function checkDiscovery(origin: string, { port, oauth }: Pick<Status, 'port' | 'oauth'>): Promise<Check> {
  const id = 'discovery'
  const forward = `Start your tunnel, and have it forward the whole host to http://127.0.0.1:${port}.`
  const replies = await Promise.all([
    get(`${origin}/health`),
    get(origin + BRAIN_PATH, 'POST'),
    get(`${origin}/.well-known/oauth-protected-resource${BRAIN_PATH}`),
    get(`${origin}/.well-known/oauth-authorization-server`),
  ]).catch((error): string => messageOf(error.cause ?? error) || String(error.cause?.code))
  if (typeof replies === 'string') return fail(id, `${origin} cannot be reached (${replies}).`, forward)
  const [health, mcp, resource, server] = replies
  if (health.status >= 300 && health.status < 400) {
    return fail(id, `${origin} redirects elsewhere.`, "Turn off the tunnel's own login page: ChatGPT cannot pass it.")
  }
  if (health.body?.ok !== true) {
    return fail(id, `${origin}/health is not answered by the daemon (HTTP ${health.status}).`, forward)
  }
  // Only a tunnel that adds the static token can get past the guard, and then so can anyone who knows the address.
  if (mcp.status !== 401) {
    const fix = `${forward} It must add no Authorization header.`
    return fail(id, `${origin}${BRAIN_PATH} answers HTTP ${mcp.status} to a call with no token, not 401.`, fix)
  }
  if (!oauth) return ok(id, `${origin} reaches the daemon. OAuth is off`)
  if (!resource.body?.resource || !server.body?.issuer) {
    return fail(id, `${origin}/.well-known/ does not serve the OAuth documents.`, forward)
  }
  if (resource.body.resource !== origin + BRAIN_PATH || server.body.issuer !== origin) {
    return fail(id, `${origin} leads to a daemon with another public URL.`, forward)
  }
  if (!mcp.challenge.includes('resource_metadata=')) {
    return fail(id, `${origin} drops the WWW-Authenticate header.`, 'Have the tunnel pass response headers unchanged.')
  }
  return ok(id, `${origin} serves OAuth discovery`)
}
