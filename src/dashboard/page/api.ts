import { useEffect, useState } from 'preact/hooks'
import { messageOf } from '../../base/errors.ts'
import type { DashboardState, ViewQuery } from '../../contract/dashboard.ts'
import { call, follow } from './client.ts'

const TOKEN = 'dsh-fusion-token'

function token(): string | null {
  return localStorage.getItem(TOKEN)
}

export async function get<Reply>(path: string, signal?: AbortSignal): Promise<Reply> {
  return (await call(`api/${path}`, { token: token(), signal })).json()
}

export async function post<Reply>(path: string, body: unknown = {}): Promise<Reply> {
  return (await call(`api/${path}`, { token: token(), body })).json()
}

/** Trades the link's code for a token, if the address has one. */
export async function signInFromLink(): Promise<void> {
  const code = new URLSearchParams(location.hash.slice(1)).get('code')
  if (code === null) return
  history.replaceState(null, '', location.pathname)
  localStorage.setItem(TOKEN, (await post<{ token: string }>('sign-in', { code })).token)
}

export async function signOut(): Promise<void> {
  await post('sign-out')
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
export function useLive({ requests, agents, state }: ViewQuery): Live {
  const [live, setLive] = useState<Live>({ link: token() ? 'connecting' : 'refused' })
  const isVisible = useIsVisible()
  const url = `api/live?requests=${requests}&agents=${agents}${state ? `&state=${state}` : ''}`
  useEffect(() => {
    if (!isVisible || !token()) return
    const stop = new AbortController()
    follow<DashboardState>(url, {
      token,
      signal: stop.signal,
      onState: (next) => setLive({ link: 'live', state: next }),
      onLost: () => setLive((last) => ({ ...last, link: 'lost' })),
    }).then((end) => end === 'refused' && setLive({ link: 'refused' }))
    return () => stop.abort()
  }, [url, isVisible])
  return live
}

export interface Loaded<Value> {
  value?: Value
  error?: string
}

/** Gets `path`, and again whenever `version` changes. */
export function useGet<Value>(path: string, version?: unknown): Loaded<Value> {
  const [loaded, setLoaded] = useState<Loaded<Value>>({})
  useEffect(() => {
    const stop = new AbortController()
    get<Value>(path, stop.signal).then(
      (value) => setLoaded({ value }),
      (error) => stop.signal.aborted || setLoaded({ error: messageOf(error) }),
    )
    return () => stop.abort()
  }, [path, version])
  return loaded
}
