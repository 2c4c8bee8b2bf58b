import { PAUSE_MS, type WaitCause } from '../contract/overview.ts'
import { wakeMessage } from '../contract/prompts.ts'
import type { WaitReason } from '../contract/request.ts'
import type { WakeOutlook } from '../contract/wake.ts'
import { shownId } from './brain-rows.ts'
import type { Request } from './requests.ts'
import type { Stores } from './stores.ts'

/** A Brain in its loop calls again within seconds of a reply. */
export const QUIET_MS = 30_000
/** This long after `turnSeconds`, ChatGPT has ended the turn whatever the chat was doing. */
export const OVERTIME_MS = 300_000

export interface Waiting {
  reason: WaitReason
  cause: WaitCause
  message: string
  /** The wake message itself and where to send it, when a person is needed. It is too long for lists of requests. */
  byHand?: string
}

export function startHint(route: string): string {
  return `Run \`dsh-fusion prompt ${route}\` and send its text in a ChatGPT chat that has the connector.`
}

const WAKE = 'the wake message (`dsh-fusion prompt --wake`)'

/** A wait for a chat that is silent. `fix` is what the user can do, and is left out where they need not do it. */
function silent(
  stores: Stores,
  route: string,
  brain: string | undefined,
  { reason, cause, fact, fix }: { reason: Parameters<WakeOutlook>[1]; cause: WaitCause; fact: string; fix: string },
): Waiting {
  const { needsWake, text, url } = stores.outlook(route, reason, brain ? shownId(brain) : null)
  // Only the starting message helps a route with no Brain, whatever else is wrong.
  const isStart = reason === 'no_brain' && needsWake
  const message = [fact, text ?? fix, isStart && text && fix].filter(Boolean).join(' ')
  if (!needsWake || isStart) return { reason, cause, message }
  const byHand = `To wake it yourself, ${url ? `open ${url} and ` : ''}send: “${wakeMessage()}”`
  return { reason, cause, message, byHand }
}

/** Why an open request has no decision yet, as far as that is known, and what the user can do. */
export function waitingOf(stores: Stores, { seq, route }: Request): Waiting {
  if (stores.fault) return { reason: 'journal', cause: 'journal', message: stores.fault.message }
  const now = stores.clock.now()
  const claim = stores.claims.liveFor(seq)
  if (claim && (claim.suspectAt ?? 0) <= now) {
    const fact = 'The Brain took this request and has gone quiet, perhaps at an approval.'
    const fix = `Look in its chat, send it ${WAKE}, or start a second chat.`
    return silent(stores, route, claim.brain, { reason: 'stalled', cause: 'claim_quiet', fact, fix })
  }
  if (claim?.state === 'reading') {
    return { reason: 'reading', cause: 'reading', message: 'The Brain is reading the request.' }
  }
  if (claim) return { reason: 'thinking', cause: 'thinking', message: 'The Brain is thinking.' }
  if (stores.brains.lastActive(route) === undefined) {
    const fact = `No chat serves route ${route}.`
    return silent(stores, route, undefined, { reason: 'no_brain', cause: 'no_chat', fact, fix: startHint(route) })
  }
  if (stores.claims.anyTrusted(route, now) || stores.polls.candidates(route).some(({ polling }) => polling)) {
    const message = `No Brain of route ${route} is free. Another chat would share the work.`
    return { reason: 'busy', cause: 'none_free', message }
  }
  return withNoBrainAtWork(stores, route, now)
}

function withNoBrainAtWork(stores: Stores, route: string, now: number): Waiting {
  const brains = stores.brains.all({ route }).filter(({ state }) => state !== 'retired')
  const inTurn = brains.filter(({ state }) => state === 'active')
  if (inTurn.some(({ id, lastContact }) => now - lastContact <= PAUSE_MS && !stores.polls.hasHungUp(id))) {
    return { reason: 'busy', cause: 'between_calls', message: `Waiting for the chat of route ${route} to call again.` }
  }
  const [latest] = inTurn
  const fix = `${WAKE}, or start a new chat with \`dsh-fusion prompt ${route}\`.`
  if (!latest || now - latest.lastContact > stores.settings.config.timeouts.turnSeconds * 1000 + OVERTIME_MS) {
    const fact = `The chat of route ${route} has ended its turn.`
    return silent(stores, route, brains[0]?.id, { reason: 'resting', cause: 'turn_over', fact, fix: `Send it ${fix}` })
  }
  const why = stores.polls.hasHungUp(latest.id)
    ? ({ cause: 'hung_up', fact: `The chat of route ${route} hung up, and has not called since.` } as const)
    : ({ cause: 'no_call', fact: `The chat of route ${route} has not called for over ${PAUSE_MS / 1000} s.` } as const)
  return silent(stores, route, latest.id, { reason: 'stalled', ...why, fix: `If it has stopped, send it ${fix}` })
}
