import { useEffect, useState } from 'preact/hooks'
import { messageOf } from '../../base/errors.ts'
import type { CallArguments } from '../../contract/control-call.ts'
import type { JsonRoute, ReplyOf, Sent } from '../../contract/control-routes.ts'
import type { DashboardState, ViewQuery } from '../../contract/dashboard.ts'
import { call, follow } from './client.ts'

const TOKEN = 'dsh-fusion-token'

function token(): string | null {
  return localStorage.getItem(TOKEN)
}

export function api<R extends JsonRoute>(route: R, ...sent: CallArguments<R>): Promise<ReplyOf<R>> {
  return call({ token: token() }, route, ...sent)
}

/** Trades the link's code for a token, if the address has one. */
export async function signInFromLink(): Promise<void> {
  const code = new URLSearchParams(location.hash.slice(1)).get('code')
  if (code === null) return
  history.replaceState(null, '', location.pathname)
  localStorage.setItem(TOKEN, (await api('POST /dashboard/api/sign-in', { input: { code } })).token)
}

export async function signOut(): Promise<void> {
  await api('POST /dashboard/api/sign-out')
  localStorage.removeItem(TOKEN)
  location.reload()
}

export function useIsVisible(): boolean {
  const [isVisible, setVisible] = useState(!document.hidden)
  useEffect(() => {
    const update = (): void => setVisible(!document.hidden)
    document.addEventListener('visibilitychange', update)
    return () => document.removeEventListener('visibilitychange', update)
  }, [])
  return isVisible
}

export interface Live {
  link: 'connecting' | 'live' | 'lost' | 'refused'
  state?: DashboardState | undefined
}

/** A hidden tab lets go of its stream, so the daemon does no work for it. */
export function useLive(input: ViewQuery): Live {
  const [live, setLive] = useState<Live>({ link: token() ? 'connecting' : 'refused' })
  const isVisible = useIsVisible()
  useEffect(() => {
    if (!isVisible || !token()) return
    const stop = new AbortController()
    follow('GET /dashboard/api/live', {
      input,
      token: token(),
      signal: stop.signal,
      onState: (next) => setLive({ link: 'live', state: next }),
      onLost: () => setLive((last) => ({ ...last, link: 'lost' })),
    }).then((end) => end === 'refused' && setLive({ link: 'refused' }))
    return () => stop.abort()
  }, [JSON.stringify(input), isVisible])
  return live
}

export interface Loaded<Value> {
  value?: Value
  error?: string
}

/** Gets what `route` has for `id`, and again whenever `version` changes. */
export function useGet<R extends Extract<JsonRoute, `GET ${string}:id${string}`>>(
  route: R,
  id: string,
  version: unknown,
): Loaded<ReplyOf<R>> {
  const [loaded, setLoaded] = useState<Loaded<ReplyOf<R>>>({})
  useEffect(() => {
    const stop = new AbortController()
    call({ token: token(), signal: stop.signal }, route, { id } as Sent<R>).then(
      (value) => setLoaded({ value }),
      (error) => stop.signal.aborted || setLoaded({ error: messageOf(error) }),
    )
    return () => stop.abort()
  }, [route, id, version])
  return loaded
}
