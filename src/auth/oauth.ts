import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify'
import { onFirstUse } from '../base/on-first-use.ts'
import { BRAIN_PATH } from '../config/access.ts'
import { PUBLIC_LIMITS } from '../config/limits.ts'
import { BRAIN_SCOPE, RESOURCE_METADATA_PATH } from '../contract/access.ts'
import type { AuthContext } from './context.ts'
import { refuse } from './listener.ts'
import { CONSENT_ROUTE, PATHS, RESUME_ROUTE } from './paths.ts'
import { namesResource } from './policy.ts'
import type { OAuthServer } from './server.ts'
import { keySecrets } from './signing-key.ts'

const SERVER_METADATA_PATHS = ['/.well-known/oauth-authorization-server', '/.well-known/openid-configuration']

/** The OAuth routes of the public listener. Only the paths named here reach oidc-provider. */
export class OAuth {
  readonly #context: AuthContext
  #server: OAuthServer | undefined

  constructor(context: AuthContext) {
    this.#context = context
  }

  mount(app: FastifyInstance): void {
    const serve = async (request: FastifyRequest, reply: FastifyReply): Promise<void> =>
      (await this.#open()).serve(request, reply)

    app.register(async (scope) => {
      scope.addHook('onRequest', async (request, reply) => {
        if (!this.#context.config().oauth.enabled) return refuse(reply, 404, 'not_found', (words) => words.oauthOff)
        if (Number(request.headers['content-length']) > PUBLIC_LIMITS.bodyBytes) {
          return refuse(reply, 413, 'invalid_request', (words) => words.overBytes(PUBLIC_LIMITS.bodyBytes))
        }
        const wait = await (await this.#open()).throttle.call(request)
        if (!wait) return
        return refuse(reply.header('retry-after', wait), 429, 'too_many_requests', (words) => words.tooMany(wait))
      })
      // oidc-provider reads bodies from the socket itself.
      scope.removeAllContentTypeParsers()
      scope.addContentTypeParser('*', (_request, _body, done) => done(null))
      for (const suffix of ['', BRAIN_PATH]) {
        scope.get(RESOURCE_METADATA_PATH + suffix, (request) => this.#resourceMetadata(request))
        for (const path of SERVER_METADATA_PATHS) scope.get(path + suffix, serve)
      }
      for (const path of [PATHS.authorize, RESUME_ROUTE, PATHS.jwks]) scope.get(path, serve)
      for (const path of [PATHS.token, PATHS.register, PATHS.revoke]) scope.post(path, serve)

      scope.register(async (form) => {
        const options = { parseAs: 'string', bodyLimit: PUBLIC_LIMITS.bodyBytes } as const
        form.addContentTypeParser('application/x-www-form-urlencoded', options, (_request, body, done) =>
          done(null, body),
        )
        form.route({
          method: ['GET', 'POST'],
          url: CONSENT_ROUTE,
          handler: async (request, reply) => (await this.#open()).consent(request, reply),
        })
      })
    })
  }

  async unlock(code: string): Promise<void> {
    ;(await this.#open()).throttle.unlock(code)
  }

  secrets(): string[] {
    return [...keySecrets(this.#context), this.#server?.cookieKey ?? ''].filter(Boolean)
  }

  #resourceMetadata(request: FastifyRequest): object {
    const issuer = this.#context.issuer()
    // A client compares `resource` with the URL that it was given, which on loopback may say `localhost`.
    const asked = `http://${request.headers.host}`
    return {
      resource: (namesResource(asked, issuer) ? asked : issuer) + BRAIN_PATH,
      resource_name: 'dsh-fusion',
      authorization_servers: [issuer],
      scopes_supported: [BRAIN_SCOPE],
      bearer_methods_supported: ['header'],
    }
  }

  /** oidc-provider is slow to import and large, and a daemon whose tokens are all fresh has no use for it. */
  readonly #open = onFirstUse(async (): Promise<OAuthServer> => {
    const { openServer } = await import('./server.ts')
    this.#server = await openServer(this.#context)
    return this.#server
  })
}
