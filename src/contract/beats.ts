// Browsers bundle this file, so it imports nothing.

/** How often each live stream sends a line, even if nothing has changed. */
export const BEAT_MS = {
  dashboard: 2000,
  /** Chrome stops a service worker after 30 s without activity. */
  wake: 15_000,
}

/** A daemon that is frozen or cut off keeps its connections open, so a reader counts it as gone after this long. */
export const silenceAfter = (beatMs: number): number => 3 * beatMs
