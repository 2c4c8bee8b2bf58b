// The page's one stream from the daemon, and what follows from it: whether the page is live, and what time it is.
import { type ComponentChildren, createContext, type JSX } from 'preact'
import { useContext, useEffect, useLayoutEffect, useState } from 'preact/hooks'
import { BEAT_MS, silenceAfter } from '../../contract/beats.ts'
import type { DashboardState, ViewQuery } from '../../contract/dashboard.ts'
import { token } from './api.ts'
import { follow } from './client.ts'
import { ago, moment } from './format.ts'
import { IsLive, useIsLive } from './liveness.ts'

/** How long a tab that is shown again may keep its old state while it asks for the new one. */
const CATCH_UP_MS = 700

export function useIsVisible(): boolean {
  const [isVisible, setVisible] = useState(!document.hidden)
  useEffect(() => {
    const update = (): void => setVisible(!document.hidden)
    document.addEventListener('visibilitychange', update)
    return () => document.removeEventListener('visibilitychange', update)
  }, [])
  return isVisible
}

export interface Stream {
  link: 'connecting' | 'live' | 'lost' | 'refused'
  state?: DashboardState | undefined
  /** The query that `state` answers. It lags behind the latest query until the daemon has replied. */
  query?: ViewQuery
  /** When `state` came, by the browser's clock. */
  heardAt: number
}

/** A hidden tab lets go of its stream, so the daemon does no work for it. */
export function useStream(input: ViewQuery): Stream {
  const [stream, setStream] = useState<Stream>({ link: token() ? 'connecting' : 'refused', heardAt: Date.now() })
  const isVisible = useIsVisible()
  // A layout effect, since another would hold the call back until the next frame has been drawn.
  useLayoutEffect(() => {
    if (!isVisible || !token()) return
    const stop = new AbortController()
    const lose = (): void => setStream((last) => (last.link === 'refused' ? last : { ...last, link: 'lost' }))
    // The daemon's silence is counted from its last line, which came over an earlier connection.
    const left = stream.heardAt + silenceAfter(BEAT_MS.dashboard) - Date.now()
    const doubt = setTimeout(lose, Math.max(CATCH_UP_MS, left))
    follow('GET /dashboard/api/live', {
      input,
      token: token(),
      signal: stop.signal,
      beatMs: BEAT_MS.dashboard,
      onState(state) {
        clearTimeout(doubt)
        setStream({ link: 'live', state, query: input, heardAt: Date.now() })
      },
      onLost: lose,
    }).then((end) => end === 'refused' && setStream({ link: 'refused', heardAt: Date.now() }))
    return () => {
      clearTimeout(doubt)
      stop.abort()
    }
  }, [JSON.stringify(input), isVisible])
  return stream
}

const Now = createContext(0)
const LastLine = createContext<object | undefined>(undefined)

/** The time by the daemon's clock, which may differ from the browser's. Offline it stays at the daemon's last line. */
export function useNow(): number {
  return useContext(Now)
}

/** Formats a past moment as "5 min ago". Offline it gives the time itself, since "just now" would stay for good. */
export function useAgo(): (at: number) => string {
  const [now, isLive] = [useNow(), useIsLive()]
  return (at) => (isLive ? ago(at, now) : moment(at, now))
}

/** Changes with each line of the stream: at every change in the daemon, and at every beat. */
export function useLastLine(): unknown {
  return useContext(LastLine)
}

export function Live({ stream, children }: { stream: Stream; children: ComponentChildren }): JSX.Element {
  const { link, state, heardAt } = stream
  const isLive = link === 'live'
  const [, tick] = useState(0)
  useEffect(() => {
    const timer = isLive ? setInterval(() => document.hidden || tick(Date.now()), 1000) : undefined
    return () => clearInterval(timer)
  }, [isLive])
  return (
    <IsLive.Provider value={isLive}>
      <LastLine.Provider value={state}>
        <Now.Provider value={(state?.now ?? heardAt) + (isLive ? Date.now() - heardAt : 0)}>{children}</Now.Provider>
      </LastLine.Provider>
    </IsLive.Provider>
  )
}
