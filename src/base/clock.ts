export interface Clock {
  now(): number
  /** Returns a function that cancels the timer. */
  after(ms: number, job: () => void): () => void
}

export const systemClock: Clock = {
  now: Date.now,
  after(ms, job) {
    const timer = setTimeout(job, ms)
    return () => clearTimeout(timer)
  },
}
