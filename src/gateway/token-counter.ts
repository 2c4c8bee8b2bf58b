import { join } from 'node:path'
import { Worker } from 'node:worker_threads'
import { PACKAGE_ROOT } from '../base/package-info.ts'

const WORKER = join(PACKAGE_ROOT, 'dist', 'gateway', 'token-worker.js')
const IDLE_MS = 60_000

interface Running {
  worker: Worker
  /** The worker answers in order. */
  waiting: { resolve(counts: number[]): void; reject(error: unknown): void }[]
  idle: NodeJS.Timeout
}

/** Counts o200k tokens in a thread: a large snapshot holds up no other call, and an idle daemon gives the memory back. */
class TokenCounter {
  #running: Running | undefined

  readonly count = (texts: string[]): Promise<number[]> => {
    const { worker, waiting, idle } = this.#running ?? this.#start()
    idle.refresh()
    worker.ref()
    worker.postMessage(texts)
    return new Promise((resolve, reject) => waiting.push({ resolve, reject }))
  }

  async #stop(): Promise<void> {
    const running = this.#running
    this.#running = undefined
    clearTimeout(running?.idle)
    await running?.worker.terminate()
  }

  #start(): Running {
    const worker = new Worker(WORKER)
    const idle = setTimeout(() => (running.waiting.length > 0 ? idle.refresh() : this.#stop()), IDLE_MS).unref()
    const running: Running = { worker, waiting: [], idle }
    const stopped = (error: unknown): void => {
      clearTimeout(idle)
      if (this.#running === running) this.#running = undefined
      for (const { reject } of running.waiting.splice(0)) reject(error)
    }
    worker.on('message', (counts) => {
      running.waiting.shift()?.resolve(counts)
      // An idle thread does not keep the process from ending.
      if (running.waiting.length === 0) worker.unref()
    })
    worker.on('error', stopped).on('exit', () => stopped(new Error('The token counter stopped.')))
    this.#running = running
    return running
  }
}

/** The thread keeps nothing between counts and is slow to start, so a process has just one. */
export const countTokens: (texts: string[]) => Promise<number[]> = new TokenCounter().count
