import type { Timeouts } from '../config/core.ts'
import { OVERTIME_MS, PAUSE_MS, QUIET_MS } from '../queue/waiting.ts'
import type { Brain } from './memory.ts'

/** Not even a slow chat pauses this long before a wait. Before a submit it may, to think. */
const LONG_PAUSE_MS = 300_000
/** An old cursor this soon after `rest` is a repeat from the turn that was told to rest. */
const REPEAT_MS = 60_000

export function turnEnd({ memory }: Brain, { turnSeconds }: Timeouts): number {
  return memory.turnStartedAt + turnSeconds * 1000
}

/** `newest` and `older` are waits with the newest cursor and with any other. */
export type Call = 'wake' | 'start' | 'newest' | 'older' | 'submit'

/** The longest silence before a call that still leaves no doubt about its turn. */
function longestPause(call: Call, { memory }: Brain): number {
  if (call === 'submit') return Number.POSITIVE_INFINITY
  // A chat starts over by itself as soon as it misses something. Later than that, the user has written.
  if (call === 'start') return QUIET_MS
  // A chat that pauses between every two pages would otherwise never reach the last.
  return memory.paused ? LONG_PAUSE_MS : PAUSE_MS
}

/** Notes a call, and says whether it begins a new turn. A chat that only repeats itself after `rest` stays resting. */
export function noteCall(brain: Brain, call: Call, timeouts: Timeouts, now: number): boolean {
  const { memory, state } = brain
  const silence = now - brain.lastContact
  if (state === 'resting' && (call === 'older' || call === 'submit') && silence < REPEAT_MS) return false
  const isKnown = call === 'wake' || state !== 'active' || now > turnEnd(brain, timeouts) + OVERTIME_MS
  const isNewTurn = isKnown || silence > longestPause(call, brain)
  if (isNewTurn) {
    brain.state = 'active'
    Object.assign(memory, { turnStartedAt: now, idleSince: now, paused: !isKnown })
  }
  // The clock may have been set back.
  memory.turnStartedAt = Math.min(memory.turnStartedAt, now)
  memory.idleSince = Math.min(memory.idleSince, now)
  brain.lastContact = now
  return isNewTurn
}
