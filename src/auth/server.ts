import type { FastifyReply, FastifyRequest } from 'fastify'
import type { Provider } from 'oidc-provider'
import { newSecret } from '../base/secrets.ts'
import { askConsent } from './consent.ts'
import type { AuthContext } from './context.ts'
import { createProvider } from './provider.ts'
import { signingKey } from './signing-key.ts'
import { Throttle } from './throttle.ts'

type Serve<Result> = (request: FastifyRequest, reply: FastifyReply) => Promise<Result>

export interface OAuthServer {
  throttle: Throttle
  /** Signs the cookies of logins under way, which end with the process too. */
  cookieKey: string
  serve: Serve<void>
  consent: Serve<FastifyReply>
}

/** Everything that needs oidc-provider. This module is imported at the first OAuth call. */
export async function openServer(context: AuthContext): Promise<OAuthServer> {
  const key = await signingKey(context)
  const throttle = new Throttle()
  const cookieKey = newSecret()
  let current: { provider: Provider; handle: ReturnType<Provider['callback']> } | undefined

  function providerFor({ raw }: FastifyRequest): NonNullable<typeof current> {
    const issuer = context.issuer()
    // oidc-provider builds its URLs from these headers, which no caller may choose.
    const { host, protocol } = new URL(issuer)
    Object.assign(raw.headers, { 'x-forwarded-host': host, 'x-forwarded-proto': protocol.slice(0, -1) })
    if (current?.provider.issuer !== issuer) {
      const provider = createProvider(context, throttle, issuer, key, cookieKey)
      current = { provider, handle: provider.callback() }
    }
    return current
  }

  const serve: Serve<void> = async (request, reply) => {
    const { handle } = providerFor(request)
    // Clients also look for the metadata under the resource's path.
    request.raw.url = request.url.replace(/^(\/\.well-known\/[^/?]+).*/, '$1')
    await handle(request.raw, reply.hijack().raw)
  }
  const consent: Serve<FastifyReply> = (request, reply) =>
    askConsent({ provider: providerFor(request).provider, throttle, context }, request, reply)
  return { throttle, cookieKey, serve, consent }
}
