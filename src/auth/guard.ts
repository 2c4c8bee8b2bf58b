import type { FastifyReply } from 'fastify'
import { sameSecret } from '../base/secrets.ts'
import { BRAIN_PATH } from '../config/access.ts'
import { BRAIN_SCOPE, RESOURCE_METADATA_PATH } from '../contract/access.ts'
import type { AuthContext } from './context.ts'
import { refuse } from './listener.ts'

export interface Credential {
  kind: 'static' | 'oauth'
  /** False once it is rotated or revoked. A token's expiry does not end a call that it let in. */
  stands(): boolean
}

/** What lets a call into `/brain-mcp`, if its token does. */
export function credentialOf({ config, store, issuer }: AuthContext, token: string): Credential | undefined {
  const isStatic = (): boolean => sameSecret(token, config().staticToken)
  if (isStatic()) return { kind: 'static', stands: isStatic }
  const grantId = config().oauth.enabled && store.admit(token, issuer() + BRAIN_PATH)
  if (!grantId) return undefined
  return { kind: 'oauth', stands: () => config().oauth.enabled && !!store.grant(grantId, issuer()) }
}

/** Answers 401. */
export function challenge({ config, issuer }: AuthContext, reply: FastifyReply, hadToken: boolean): FastifyReply {
  const metadata = `resource_metadata="${issuer()}${RESOURCE_METADATA_PATH}${BRAIN_PATH}", scope="${BRAIN_SCOPE}"`
  const how = config().oauth.enabled ? metadata : 'realm="dsh-fusion"'
  reply.header('www-authenticate', `Bearer ${how}${hadToken ? ', error="invalid_token"' : ''}`)
  if (hadToken) return refuse(reply, 401, 'invalid_token', 'The token is unknown, expired or revoked. Log in again.')
  return refuse(reply, 401, 'unauthorized', 'Send an access token as `Authorization: Bearer`.')
}
