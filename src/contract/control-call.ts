// What every client of the control listener shares. Browsers bundle this file, so it imports only types.
import type { ControlRoute, Sent } from './control-routes.ts'

/** The arguments after a route's name. They may be left out where it takes neither an id nor an input. */
export type CallArguments<R extends ControlRoute, Options = unknown> =
  Record<never, never> extends Sent<R> ? [options?: Sent<R> & Options] : [options: Sent<R> & Options]

interface HttpCall {
  method: string
  path: string
  body?: unknown
}

export function toHttp(route: ControlRoute, { id = '', input }: { id?: string; input?: unknown }): HttpCall {
  const [method = '', pattern = ''] = route.split(' ')
  const path = pattern.replace(':id', encodeURIComponent(id))
  if (method !== 'GET') return { method, path, body: input }
  const query = new URLSearchParams(Object.entries(input ?? {}).filter(([, value]) => value !== undefined))
  return { method, path: query.size > 0 ? `${path}?${query}` : path }
}
