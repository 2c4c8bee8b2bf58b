import type { Failure } from '../base/errors.ts'
import type { Callers } from './callers.ts'
import { keyOf } from './conversations.ts'
import type { Queue } from './queue.ts'
import type { Request } from './requests.ts'
import { recallUnmasked } from './unmasked.ts'
import { startHint } from './waiting.ts'

/** While requests are open a pass runs at least this often, so a much longer gap means that the machine slept. */
const PASS_MS = 20_000
const JUMP_MS = 10_000
const RETRY_MS = 10_000
const EXPIRE_MS = 3_600_000

/** Everything that happens because time passed or the routes changed. It keeps no fast timer while the queue is empty. */
export class Watchdog {
  readonly #queue: Queue
  readonly #callers: Callers
  readonly #onError: (error: unknown) => void
  #timer: { setAt: number; due: number; cancel(): void } | undefined
  #cancelExpiry: () => void
  /** No Brain could come before this, so the wait for one starts here at the earliest. */
  #awakeSince = 0
  /** By route, when it last lost a chat. The user then has the whole wait to start another. */
  readonly #leftAt = new Map<string, number>()
  /** Lost time that the journal has yet to make good. A start counts, with none lost. */
  #lostMs: number | undefined = 0
  #stopped = false

  constructor(queue: Queue, callers: Callers, onError: (error: unknown) => void) {
    this.#queue = queue
    this.#callers = callers
    this.#onError = onError
    queue.on('due', (at) => this.#passBy(at))
    queue.on('request', (_seq, { type, at }) => {
      const { noWorkerSeconds, requestSeconds } = queue.settings.config.timeouts
      if (type === 'queued') this.#passBy(at + Math.min(noWorkerSeconds, requestSeconds) * 1000)
    })
    queue.on('left', (route) => {
      this.#leftAt.set(route, queue.clock.now())
      this.#passBy(queue.clock.now())
    })
    queue.on('timing', () => this.#noticeJump())
    this.#cancelExpiry = queue.clock.after(60_000, () => this.#expire())
    this.#guarded(() => this.#resume())
    this.routesChanged()
  }

  /** Ends the conversations of a binding key that is gone. The pass then fails the requests of a route that is gone. */
  routesChanged(): void {
    const queue = this.#queue
    const keys = new Map(queue.settings.routes.map((route) => [route.id, keyOf(route)]))
    this.#guarded(() =>
      queue.transaction(() => {
        for (const conversation of queue.conversations.all()) {
          if (keys.get(conversation.route) === conversation.key) continue
          queue.release(conversation)
          queue.conversations.delete(conversation.id)
        }
        recallUnmasked(queue)
      }),
    )
    this.#passBy(queue.clock.now())
  }

  stop(): void {
    this.#stopped = true
    this.#timer?.cancel()
    this.#cancelExpiry()
    this.#queue.polls.endAll()
  }

  #passBy(at: number): void {
    const { clock } = this.#queue
    const now = clock.now()
    const due = Math.max(now, Math.min(at, now + this.#scaled(PASS_MS)))
    if (this.#stopped || (this.#timer && this.#timer.due <= due)) return
    const setAt = Math.max(now, this.#timer?.setAt ?? now)
    this.#timer?.cancel()
    this.#timer = { setAt, due, cancel: clock.after(due - now, () => this.#guarded(() => this.#pass())) }
  }

  #pass(): void {
    const queue = this.#queue
    this.#noticeJump()
    this.#timer?.cancel()
    this.#timer = undefined
    const now = queue.clock.now()
    const open = queue.requests.open()
    for (const request of open) {
      const [at, failure] = this.#limitOf(request, now)
      if (at <= now) queue.fail(request, failure)
      else this.#passBy(at)
    }
    for (const { suspectAt } of queue.claims.live()) if (suspectAt && suspectAt > now) this.#passBy(suspectAt)
    for (const route of new Set(open.map((request) => request.route))) queue.dispatch(route)
    this.#callers.returning(now)
  }

  /** The first limit that an open request will meet. */
  #limitOf(request: Request, now: number): [number, Failure] {
    const { route, createdAt, deadline } = request
    const { noWorkerSeconds, requestSeconds } = this.#queue.settings.config.timeouts
    if (!this.#queue.route(route)) {
      return [
        now,
        { code: 'unknown_route', message: `Route ${route} was removed from model-bindings.json. Pick another model.` },
      ]
    }
    const limits: [number, Failure][] = [
      [this.#callers.abandonedAt(request, now), { code: 'abandoned', message: 'DSH went away.' }],
      [
        deadline,
        {
          code: 'timeout',
          message: `No Brain answered within ${requestSeconds} s. Wake or start a chat of route ${route}, and try again.`,
        },
      ],
    ]
    if (this.#queue.conversations.lastActive(route) === undefined) {
      const message = `No chat came to route ${route} within ${noWorkerSeconds} s. ${startHint(route)}`
      const since = Math.max(createdAt, this.#awakeSince, this.#leftAt.get(route) ?? 0)
      limits.push([since + noWorkerSeconds * 1000, { code: 'no_brain', message }])
    }
    return limits.reduce((first, limit) => (limit[0] < first[0] ? limit : first))
  }

  /** A sleep that could use up a stall time must be noticed, so short stall times shorten the pass and the jump. */
  #scaled(ms: number): number {
    const { routes, config } = this.#queue.settings
    const stalls = routes.map(({ stallSeconds = config.timeouts.stallSeconds }) => stallSeconds * 1000)
    return Math.min(ms, Math.max(1000, Math.min(...stalls) / 4))
  }

  #noticeJump(): void {
    const timer = this.#timer
    const now = this.#queue.clock.now()
    const jumpMs = this.#scaled(JUMP_MS)
    if (timer && (now > timer.due + jumpMs || now < timer.setAt - jumpMs)) {
      timer.cancel()
      this.#timer = undefined
      this.#lostMs = (this.#lostMs ?? 0) + now - (now < timer.setAt ? timer.setAt : timer.due)
      this.#passBy(now)
    }
    this.#resume()
  }

  /** After a restart or a sleep, the time that was lost counts against nobody. */
  #resume(): void {
    const queue = this.#queue
    const lostMs = this.#lostMs
    if (lostMs === undefined) return
    this.#awakeSince = queue.clock.now()
    this.#leftAt.clear()
    this.#callers.forgive()
    queue.transaction(() => {
      queue.requests.shiftDeadlines(Math.round(lostMs))
      for (const claim of queue.claims.live()) queue.renew(claim)
    })
    this.#lostMs = undefined
  }

  #expire(): void {
    const { clock, retention } = this.#queue
    this.#cancelExpiry = clock.after(EXPIRE_MS, () => this.#expire())
    retention.expire(clock.now()).catch((error) => this.#stopped || this.#onError(error))
  }

  /** A journal that cannot be written must not end the daemon: the work is tried again. */
  #guarded(work: () => void): void {
    try {
      work()
    } catch (error) {
      this.#onError(error)
      this.#timer?.cancel()
      this.#timer = undefined
      this.#passBy(this.#queue.clock.now() + RETRY_MS)
    }
  }
}
