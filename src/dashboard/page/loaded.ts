// What the page fetches and does beside its stream. An error here lasts only as long as its cause.
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks'
import { FusionError, messageOf } from '../../base/errors.ts'
import type { JsonRoute, ReplyOf, Sent } from '../../contract/control-routes.ts'
import { token } from './api.ts'
import { call } from './client.ts'
import { useLastLine } from './live.tsx'
import { useIsLive } from './liveness.ts'

type GetRoute = Extract<JsonRoute, `GET ${string}:id${string}`>

interface Loaded<Value> {
  value?: Value
  error?: string
}

/** The latest call for a value, with the `version` and the line of the stream at which it was made. */
interface Ask {
  version: unknown
  line: unknown
  stop: AbortController
  isOpen: boolean
  /** It failed in a way that another try may mend. */
  mayPass: boolean
}

const hasCode = (error: unknown, ...codes: FusionError['code'][]): boolean =>
  error instanceof FusionError && codes.includes(error.code)

/**
 * What `route` has for `id`, fetched again whenever `version` changes. Offline it keeps its last value, and a failure
 * that may pass is tried again at the stream's next line.
 */
export function useGet<R extends GetRoute>(
  route: R,
  id: string,
  version: unknown,
  input?: Sent<R>['input'],
): Loaded<ReplyOf<R>> {
  const subject = JSON.stringify([route, id, input])
  const [loaded, setLoaded] = useState<Loaded<ReplyOf<R>> & { subject: string }>({ subject })
  const [line, isLive] = [useLastLine(), useIsLive()]
  const asked = useRef<Ask | undefined>(undefined)

  // Layout effects, since others would hold the call back until the next frame has been drawn.
  useLayoutEffect(
    () => () => {
      asked.current?.stop.abort()
      asked.current = undefined
    },
    [subject, isLive],
  )
  useLayoutEffect(() => {
    const last = asked.current
    // One call at a time. If each new call cancelled the last, none might ever finish on a busy daemon.
    if (!isLive || last?.isOpen) return
    if (last && Object.is(last.version, version) && !(last.mayPass && last.line !== line)) return
    const ask = { version, line, stop: new AbortController(), isOpen: true, mayPass: false }
    asked.current = ask
    const settle = (next: (before: Loaded<ReplyOf<R>>) => Loaded<ReplyOf<R>>): void => {
      ask.isOpen = false
      if (!ask.stop.signal.aborted)
        setLoaded((before) => ({ ...next(before.subject === subject ? before : {}), subject }))
    }
    call({ token: token(), signal: ask.stop.signal }, route, { id, input } as unknown as Sent<R>).then(
      (value) => settle(() => ({ value })),
      (error) => {
        ask.mayPass = !hasCode(error, 'not_found', 'too_large', 'bad_request')
        // The banner tells of a daemon that does not answer.
        settle(({ value }) => (hasCode(error, 'daemon_down') ? { value } : { error: messageOf(error) }))
      },
    )
  })
  return loaded.subject === subject ? loaded : {}
}

/** What `route` has for `id`, kept as fresh as the stream, whether or not a list on the page still has it. */
export function useFollow<R extends GetRoute>(route: R, id: string, input?: Sent<R>['input']): Loaded<ReplyOf<R>> {
  return useGet(route, id, useLastLine(), input)
}

interface Attempt {
  /** Resolves to whether `work` succeeded. */
  run(work: () => Promise<unknown>): Promise<boolean>
  isBusy: boolean
  /** Gone at the next try, and when the daemon goes or comes back. */
  error: string | undefined
}

export function useAttempt(): Attempt {
  const [{ isBusy, error }, set] = useState<{ isBusy: boolean; error?: unknown }>({ isBusy: false })
  const [line, isLive] = [useLastLine(), useIsLive()]
  useEffect(() => set(({ isBusy }) => ({ isBusy })), [isLive])
  useEffect(() => set((last) => (hasCode(last.error, 'daemon_down') ? { isBusy: last.isBusy } : last)), [line])
  async function run(work: () => Promise<unknown>): Promise<boolean> {
    set({ isBusy: true })
    try {
      await work()
      set({ isBusy: false })
      return true
    } catch (failure) {
      set({ isBusy: false, error: failure })
      return false
    }
  }
  return { run, isBusy, error: error === undefined ? undefined : messageOf(error) }
}
