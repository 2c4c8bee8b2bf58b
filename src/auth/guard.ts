import type { ServerResponse } from 'node:http'
import type { FastifyReply, FastifyRequest } from 'fastify'
import { bearerToken, sameSecret } from '../base/secrets.ts'
import { BRAIN_PATH } from '../config/access.ts'
import { BRAIN_SCOPE, RESOURCE_METADATA_PATH } from '../contract/access.ts'
import type { AuthContext } from './context.ts'
import { refuse } from './listener.ts'

interface Credential {
  kind: 'static' | 'oauth'
  /** False once it is rotated or revoked. A token's expiry does not end a call that it let in. */
  stands(): boolean
}

/** Lets calls into `/brain-mcp`, and cuts off those whose credential ends while they are held. */
export class Guard {
  readonly #context: AuthContext
  readonly #open = new Map<ServerResponse, Credential>()

  constructor(context: AuthContext) {
    this.#context = context
  }

  /** Answers 401 itself when it returns nothing. */
  admit(request: FastifyRequest, reply: FastifyReply): Credential['kind'] | undefined {
    const token = bearerToken(request.headers.authorization)
    const credential = token === undefined ? undefined : this.#check(token)
    if (!credential) {
      this.#challenge(reply, token !== undefined)
      return undefined
    }
    this.#open.set(reply.raw, credential)
    reply.raw.once('close', () => this.#open.delete(reply.raw))
    return credential.kind
  }

  /** A held poll would otherwise still be handed the next snapshot. */
  review(): void {
    for (const [response, { stands }] of this.#open) if (!stands()) response.destroy()
  }

  #check(token: string): Credential | undefined {
    const { config, store, issuer } = this.#context
    const isStatic = (): boolean => sameSecret(token, config().staticToken)
    if (isStatic()) return { kind: 'static', stands: isStatic }
    const grantId = config().oauth.enabled && store.admit(token, issuer() + BRAIN_PATH)
    if (!grantId) return undefined
    return { kind: 'oauth', stands: () => config().oauth.enabled && !!store.grant(grantId, issuer()) }
  }

  #challenge(reply: FastifyReply, hadToken: boolean): void {
    const { config, issuer } = this.#context
    const metadata = `resource_metadata="${issuer()}${RESOURCE_METADATA_PATH}${BRAIN_PATH}", scope="${BRAIN_SCOPE}"`
    const challenge = config().oauth.enabled ? metadata : 'realm="dsh-fusion"'
    reply.header('www-authenticate', `Bearer ${challenge}${hadToken ? ', error="invalid_token"' : ''}`)
    if (hadToken) refuse(reply, 401, 'invalid_token', 'The token is unknown, expired or revoked. Log in again.')
    else refuse(reply, 401, 'unauthorized', 'Send an access token as `Authorization: Bearer`.')
  }
}
