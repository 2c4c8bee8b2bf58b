import type { FastifyReply, FastifyRequest } from 'fastify'
import type { JWK, Provider } from 'oidc-provider'
import { newSecret } from '../base/secrets.ts'
import { askConsent } from './consent.ts'
import type { AuthContext } from './context.ts'
import { refuse } from './listener.ts'
import { createProvider } from './provider.ts'
import { signingKey } from './signing-key.ts'
import { Throttle } from './throttle.ts'

/** Everything that needs oidc-provider. This module is imported at the first OAuth call. */
export class OAuthServer {
  readonly throttle: Throttle = new Throttle()
  /** Signs the cookies of logins under way, which end with the process too. */
  readonly cookieKey: string = newSecret()
  readonly #context: AuthContext
  readonly #key: JWK
  #current: { provider: Provider; handle: ReturnType<Provider['callback']> } | undefined

  static async open(context: AuthContext): Promise<OAuthServer> {
    return new OAuthServer(context, await signingKey(context))
  }

  private constructor(context: AuthContext, key: JWK) {
    this.#context = context
    this.#key = key
  }

  /** Answers 429 itself when it returns false. */
  async withinRate(request: FastifyRequest, reply: FastifyReply): Promise<boolean> {
    const wait = await this.throttle.call(request)
    if (wait) refuse(reply.header('retry-after', wait), 429, 'too_many_requests', `Try again in ${wait} seconds.`)
    return !wait
  }

  async serve(request: FastifyRequest, reply: FastifyReply): Promise<void> {
    const { handle } = this.#providerFor(request)
    // Clients also look for the metadata under the resource's path.
    request.raw.url = request.url.replace(/^(\/\.well-known\/[^/?]+).*/, '$1')
    reply.hijack()
    await handle(request.raw, reply.raw)
  }

  consent(request: FastifyRequest, reply: FastifyReply): Promise<FastifyReply> {
    const { provider } = this.#providerFor(request)
    return askConsent({ provider, throttle: this.throttle, context: this.#context }, request, reply)
  }

  #providerFor({ raw }: FastifyRequest): { provider: Provider; handle: ReturnType<Provider['callback']> } {
    const issuer = this.#context.issuer()
    // oidc-provider builds its URLs from these headers, which no caller may choose.
    const { host, protocol } = new URL(issuer)
    Object.assign(raw.headers, { 'x-forwarded-host': host, 'x-forwarded-proto': protocol.slice(0, -1) })
    if (this.#current?.provider.issuer !== issuer) {
      const provider = createProvider(this.#context, this.throttle, issuer, this.#key, this.cookieKey)
      this.#current = { provider, handle: provider.callback() }
    }
    return this.#current
  }
}
