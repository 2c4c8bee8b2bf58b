import { FusionError } from '../../../base/errors.ts'
import { callDaemon } from '../../../contract/control-client.ts'
import type { RequestView, SnapshotView } from '../../../contract/overview.ts'
import { printable } from '../../../daemon/log-file.ts'
import { count, localTime } from '../../ui/format.ts'

function idOf(id: string): string {
  if (!id.trim()) throw new FusionError('bad_request', 'The id is empty.', 'Give one from `dsh-fusion requests list`.')
  return id.trim().toLowerCase()
}

function print(json: boolean | undefined, value: unknown, lines: () => string[]): void {
  console.log(json ? JSON.stringify(value, null, 2) : printable(lines().join('\n')))
}

/** A detail that only repeats its label is left out. */
const beside = (label: string, detail: string): string => (detail === label ? '' : detail)

function summary({ id, route, state, createdAt, endedAt, kind, failure, waiting, tokens }: RequestView): string {
  const took = `${(((endedAt ?? Date.now()) - createdAt) / 1000).toFixed(1)} s`
  const how = beside(state, kind ?? failure?.code ?? waiting?.reason ?? '')
  const at = localTime(createdAt)
  return [id.slice(0, 8), at, route, state.padEnd(9), how.padEnd(16), took.padStart(8), `${tokens} tokens`].join('  ')
}

export async function listRequests({ json, ...filter }: { json?: boolean; limit: string }): Promise<void> {
  const requests = await callDaemon('GET /v1/requests', { input: filter })
  const none = Object.keys(filter).length > 1 ? 'No request matches.' : 'The journal holds no requests.'
  print(json, requests, () => (requests.length > 0 ? requests.map(summary) : [none]))
}

function snapshotLines({ system, catalog, entries, decision }: SnapshotView): string[] {
  const sections = [
    { label: 'system prompt', text: system },
    { label: 'catalog', text: catalog },
    ...entries,
    ...(decision ? [{ label: 'decision', text: JSON.stringify(decision, null, 2) }] : []),
  ]
  return sections.map(({ label, text }) => `\n── ${label} ──\n${text.replaceAll('\r\n', '\n')}`)
}

export async function showRequest(id: string, options: { json?: boolean; snapshot?: boolean }): Promise<void> {
  const request = await callDaemon('GET /v1/requests/:id', { id: idOf(id) })
  const snapshot = options.snapshot ? await callDaemon('GET /v1/requests/:id/snapshot', { id: request.id }) : undefined
  const { session, entries, bytes, pages, sentBytes, failure, waiting, timeline, createdAt } = request
  print(options.json, { ...request, snapshot }, () => [
    summary(request),
    `Session ${session}: ${count(entries, 'entry', 'entries')}, ${bytes} bytes. Sent: ${count(pages, 'page')}, ${sentBytes} bytes.`,
    ...[failure?.message ?? waiting?.message ?? []].flat(),
    ...timeline.map(({ at, type, brain, detail }) =>
      [
        `${((at - createdAt) / 1000).toFixed(1)} s`.padStart(9),
        type.padEnd(9),
        brain ?? '      ',
        beside(type, detail),
      ].join('  '),
    ),
    ...(snapshot ? snapshotLines(snapshot) : []),
  ])
}

export async function cancelRequest(id: string): Promise<void> {
  const { state, endedSequence } = await callDaemon('POST /v1/requests/:id/cancel', { id: idOf(id) })
  if (endedSequence) return console.log(`Request ${id} was decided. Its remaining actions are cancelled.`)
  if (state !== 'cancelled') throw new FusionError('conflict', `Request ${id} has already ended: it is ${state}.`)
  console.log(`Request ${id} is cancelled.`)
}

export async function purgeRequests(): Promise<void> {
  const { purged, kept } = await callDaemon('POST /v1/requests/purge')
  console.log(`Deleted ${count(purged, 'ended request')}.`)
  if (!kept) return
  const fix = 'To delete it, end the request with `dsh-fusion requests cancel`, and purge again.'
  console.log(`The journal keeps the text of ${count(kept, 'open request')}. ${fix}`)
}
