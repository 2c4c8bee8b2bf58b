import type { Retention } from '../../journal/retention.ts'
import type { QueueOptions } from '../stores.ts'

/** Deletes what is past the retention time: a minute after the start, and then hourly. Returns a function that stops it. */
export function startExpiry({ clock, onError }: QueueOptions, retention: Retention): () => void {
  const expire = (): void => {
    cancel = clock.after(3_600_000, expire)
    retention.expire(clock.now()).catch(onError)
  }
  let cancel = clock.after(60_000, expire)
  return () => cancel()
}
