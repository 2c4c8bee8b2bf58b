import { mask } from '../gateway/masking/masker.ts'
import { hidesCredentials } from '../journal/block-keys.ts'
import type { Queue } from './queue.ts'

/**
 * Ends each open request that holds a secret which its route would now mask: it came before an upgrade, or before
 * masking was turned on. DSH answers `abandoned` by asking again, and that upload is masked.
 */
export function recallUnmasked(queue: Queue): void {
  const { snapshots, requests } = queue
  for (const request of requests.open()) {
    const route = queue.route(request.route)
    if (!route?.maskCredentials || hidesCredentials(request.system)) continue
    const masking = queue.masking(route)
    const holdsSecret = (key: string): boolean => {
      const text = snapshots.content(key).body.toString()
      return mask(text, masking) !== text
    }
    const entries = snapshots.history(request.head).entries.map(({ hash }) => hash)
    if ([request.system, request.catalog, ...entries].some(holdsSecret)) {
      queue.fail(request, { code: 'abandoned', message: 'It held credentials, so DSH sends it again to be masked.' })
    }
  }
}
