// How a browser talks to the control listener. The wake extension bundles this file too.
import { FusionError, readError } from '../../base/errors.ts'
import { silenceAfter } from '../../contract/beats.ts'
import { type CallArguments, toHttp } from '../../contract/control-call.ts'
import type { ControlRoute, JsonRoute, LineOf, ReplyOf, Sent, StreamRoute } from '../../contract/control-routes.ts'
import { CALLS } from '../../contract/words/failures.ts'
import { language } from './language.ts'

/** The daemon does not take the token. */
class Refused extends Error {}

interface Link {
  /** Left out, the page's own. */
  origin?: string
  token: string | null | undefined
  signal?: AbortSignal
}

async function send(route: ControlRoute, link: Link, sent: object = {}): Promise<Response> {
  const { origin = '', token, signal } = link
  const { method, path, body } = toHttp(route, sent)
  const headers: Record<string, string> = { 'accept-language': language }
  if (token) headers.authorization = `Bearer ${token}`
  if (body !== undefined) headers['content-type'] = 'application/json'
  const init = { method, headers, body: JSON.stringify(body), signal }
  const response = await fetch(origin + path, {
    ...init,
    credentials: 'omit',
    redirect: 'error',
    cache: 'no-store',
  }).catch(() => {
    throw new FusionError('daemon_down', CALLS[language].noAnswer)
  })
  if (response.ok) return response
  const { error } = await response.json().catch(() => ({}))
  const message = error?.message ?? CALLS[language].httpStatus(response.status)
  throw response.status === 401 ? new Refused(message) : new FusionError(readError(error)?.code ?? 'internal', message)
}

export async function call<R extends JsonRoute>(
  link: Link,
  route: R,
  ...[sent]: CallArguments<R>
): Promise<ReplyOf<R>> {
  return (await send(route, link, sent)).json()
}

interface Follower<State> extends Link {
  signal: AbortSignal
  /** How often the stream sends a line. */
  beatMs: number
  /** `isFirst` marks the first state of each connection. */
  onState(state: State, isFirst: boolean): void
  onLost(): void
}

const RETRY_MS = 1000

/**
 * Follows a live stream across daemon restarts and freezes, merging each line into the state.
 * Resolves when it is aborted, or when the daemon refuses the token.
 */
export async function follow<R extends StreamRoute>(
  route: R,
  follower: Sent<R> & Follower<LineOf<R>>,
): Promise<'aborted' | 'refused'> {
  const { signal, beatMs, onState, onLost } = follower
  while (!signal.aborted) {
    const silent = new AbortController()
    const awaitLine = (): ReturnType<typeof setTimeout> => setTimeout(() => silent.abort(), silenceAfter(beatMs))
    let watch = awaitLine()
    try {
      const { body } = await send(route, { ...follower, signal: AbortSignal.any([signal, silent.signal]) }, follower)
      const reader = (body as ReadableStream).pipeThrough(new TextDecoderStream()).getReader()
      let state: LineOf<R> | undefined
      let unfinished = ''
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        clearTimeout(watch)
        watch = awaitLine()
        const lines = `${unfinished}${chunk.value}`.split('\n')
        unfinished = lines.pop() ?? ''
        for (const line of lines) {
          const next: LineOf<R> = Object.assign({}, state, JSON.parse(line))
          onState(next, state === undefined)
          state = next
        }
      }
    } catch (error) {
      if (error instanceof Refused) return 'refused'
    } finally {
      clearTimeout(watch)
    }
    if (signal.aborted) break
    onLost()
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS))
  }
  return 'aborted'
}
