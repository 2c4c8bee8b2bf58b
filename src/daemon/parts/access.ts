import { EventEmitter } from 'node:events'
import type { onRequestAsyncHookHandler } from 'fastify'
import { z } from 'zod'
import type { AuthContext } from '../../auth/context.ts'
import { Guard } from '../../auth/guard.ts'
import { protectListener } from '../../auth/listener.ts'
import { OAuth } from '../../auth/oauth.ts'
import { AuthStore, digest } from '../../auth/store.ts'
import { Values } from '../../auth/values.ts'
import { FusionError } from '../../base/errors.ts'
import { BRAIN_PATH } from '../../config/access.ts'
import { DOCTOR_CLIENT, type GrantView } from '../../contract/access.ts'
import type { Status } from '../../contract/status.ts'
import { PublicAddress } from '../../tunnel/public-address.ts'
import type { Daemon } from '../daemon.ts'

export interface Access {
  /** The hook that guards `/brain-mcp`. */
  guard: onRequestAsyncHookHandler
  grants(): GrantView[]
  /** Throws `not_found`. */
  revoke(id: string): GrantView
  /** Fires when a grant, the public URL or the tunnel's state changes. Returns a function that stops listening. */
  onChange(listener: () => void): () => void
}

function isConnector({ usable, clientName, returnsTo }: GrantView): boolean {
  return usable && !(clientName === DOCTOR_CLIENT && returnsTo.startsWith('127.0.0.1:'))
}

/** Whoever knew the former password may have given themselves a grant. This also catches an edit made while stopped. */
function followPassword({ store, values, config }: AuthContext): void {
  const passwordHash = digest(config().ownerPassword)
  if (values.get('passwordHash') === passwordHash) return
  store.revoke(null)
  values.set('passwordHash', passwordHash)
}

/** Remembers the URL that a connector was made for, from a change of address until a client arrives at the new one. */
function followUrl({ store, values, config }: AuthContext, url: string | null): void {
  const former = values.get('publicUrl')
  if (!url) return
  if (former && former !== url && !values.get('staleConnector')) {
    const wasUsed = config().tunnel.kind === 'quick' || store.grants(former).some(isConnector)
    if (wasUsed) values.set('staleConnector', former)
  }
  if (former !== url) values.set('publicUrl', url)
  const stale = values.get('staleConnector')
  if (stale && (stale === url || store.grants(url).some(isConnector))) values.delete('staleConnector')
}

function report({ values, config }: AuthContext, address: PublicAddress, grants: GrantView[]): Partial<Status> {
  const connectorUrl = address.url && address.url + BRAIN_PATH
  const staleConnector = (address.url && values.get('staleConnector')) ?? null
  const remake = `The public URL changed from ${staleConnector}, so the connector must be made again: in ChatGPT, delete it and add one for ${connectorUrl}.`
  return {
    publicUrl: address.url,
    connectorUrl,
    tunnel: address.tunnel,
    oauth: config().oauth.enabled,
    grants: grants.filter(isConnector).length,
    staleConnector,
    problems: [address.problem, staleConnector && remake].filter((problem) => problem !== null),
  }
}

/** Sets up everything on the public listener but `/brain-mcp`. */
export async function wireAccess(daemon: Daemon): Promise<Access> {
  const { publicApp, controlApp, settings, journal, clock, log } = daemon
  const address = new PublicAddress(daemon)
  const store = new AuthStore(journal, clock)
  const values = new Values(journal)
  const context: AuthContext = { store, values, log, config: () => settings.config, issuer: () => address.issuer }
  const guard = new Guard(context)
  const oauth = new OAuth(context)
  const events = new EventEmitter<{ change: [] }>()

  function changed(): void {
    try {
      guard.review()
      followUrl(context, address.url)
    } catch (err) {
      log.error({ err }, 'a change of access could not be recorded')
    }
    events.emit('change')
  }
  followPassword(context)
  store.on('change', changed)
  // This fires at every edit of the config too.
  address.on('change', () => {
    try {
      followPassword(context)
    } catch (err) {
      log.error({ err }, 'the grants of the former owner password could not be revoked')
    }
    changed()
  })

  const access: Access = {
    async guard(request, reply) {
      const credential = guard.admit(request, reply)
      if (!credential) return reply
      // A connector that is given the static token makes no grant, so its first call is the only sign of it.
      const awaited = credential === 'static' && values.get('staleConnector')
      if (awaited && address.url === `https://${request.headers.host}`) {
        values.delete('staleConnector')
        changed()
      }
    },
    grants: () => store.grants(settings.config.oauth.enabled ? address.issuer : null),
    revoke(id) {
      const grant = access.grants().find((each) => each.id === id.trim().toLowerCase())
      if (!grant) throw new FusionError('not_found', 'There is no such grant. `dsh-fusion auth list` shows their ids.')
      store.revoke(grant.id)
      return grant
    },
    onChange(listener) {
      events.on('change', listener)
      return () => events.off('change', listener)
    },
  }

  protectListener(publicApp, context)
  // If the journal could not be written when the password changed, nobody gets in until the old grants are gone.
  publicApp.addHook('onRequest', async () => followPassword(context))
  oauth.mount(publicApp)
  controlApp.get('/v1/grants', () => access.grants())
  controlApp.post<{ Params: { id: string } }>('/v1/grants/:id/revoke', ({ params }) => ({
    revoked: [access.revoke(params.id)],
  }))
  controlApp.post('/v1/grants/revoke', () => {
    const revoked = access.grants()
    store.revoke(null)
    return { revoked }
  })
  controlApp.post('/v1/logins/unlock', async ({ body }) => {
    const code = z.string().trim().length(8, 'The code is the 8 characters that the consent page shows.')
    await oauth.unlock(z.object({ code }).parse(body).code)
    return {}
  })
  daemon.reporters.push(() => report(context, address, access.grants()))
  daemon.secrets.push(() => [...oauth.secrets(), settings.config.tunnel.token].filter((secret) => secret !== undefined))
  return access
}
