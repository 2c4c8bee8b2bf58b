// How a browser talks to the control listener. The wake extension bundles this file too.

export class CallError extends Error {
  /** The HTTP status, or 0 when the daemon did not answer. */
  readonly status: number

  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }
}

export interface Call {
  token: string | null | undefined
  /** Its presence makes the call a POST. */
  body?: unknown
  signal?: AbortSignal
}

export async function call(url: string, { token, body, signal }: Call): Promise<Response> {
  const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {}
  if (body !== undefined) headers['content-type'] = 'application/json'
  const init = { method: body === undefined ? 'GET' : 'POST', headers, body: JSON.stringify(body), signal }
  const response = await fetch(url, { ...init, credentials: 'omit', redirect: 'error', cache: 'no-store' }).catch(
    () => {
      throw new CallError(0, 'The daemon does not answer. Run `dsh-fusion start`.')
    },
  )
  if (response.ok) return response
  const { error } = await response.json().catch(() => ({}))
  throw new CallError(response.status, error?.message ?? `The daemon answered HTTP ${response.status}.`)
}

export interface Follower<State> {
  token(): string | null | undefined
  signal: AbortSignal
  /** `isFirst` marks the first state of each connection. */
  onState(state: State, isFirst: boolean): void
  onLost(): void
}

const RETRY_MS = 1000

/**
 * Follows a live stream across daemon restarts, merging each line into the state.
 * Resolves when it is aborted, or when the daemon refuses the token.
 */
export async function follow<State>(url: string, follower: Follower<State>): Promise<'aborted' | 'refused'> {
  const { token, signal, onState, onLost } = follower
  while (!signal.aborted) {
    try {
      const { body } = await call(url, { token: token(), signal })
      const reader = (body as ReadableStream).pipeThrough(new TextDecoderStream()).getReader()
      let state: State | undefined
      let unfinished = ''
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        const lines = `${unfinished}${chunk.value}`.split('\n')
        unfinished = lines.pop() ?? ''
        for (const line of lines) {
          const isFirst = state === undefined
          state = { ...state, ...JSON.parse(line) } as State
          onState(state, isFirst)
        }
      }
    } catch (error) {
      if (error instanceof CallError && error.status === 401) return 'refused'
    }
    if (signal.aborted) break
    onLost()
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS))
  }
  return 'aborted'
}
