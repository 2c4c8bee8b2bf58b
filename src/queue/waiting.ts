import type { WaitReason } from '../contract/request.ts'
import type { Request } from './requests.ts'
import type { Stores } from './stores.ts'

/** A Brain in its loop calls again within seconds of a reply. */
export const QUIET_MS = 30_000
/** A longer pause between a reply and a call that needs no thought puts the chat's turn in doubt. */
export const PAUSE_MS = 90_000
/** This long after `turnSeconds`, ChatGPT has ended the turn whatever the chat was doing. */
export const OVERTIME_MS = 300_000

export interface Waiting {
  reason: WaitReason
  message: string
}

export function startHint(route: string): string {
  return `Run \`dsh-fusion prompt ${route}\` and send its text in a ChatGPT chat that has the connector.`
}

/** Why an open request has no decision yet, as far as that is known, and what the user can do. */
export function waitingOf(stores: Stores, { seq, route }: Request): Waiting {
  if (stores.fault) return { reason: 'journal', message: stores.fault.message }
  const now = stores.clock.now()
  const claim = stores.claims.liveFor(seq)
  const wake = 'the wake message (`dsh-fusion prompt --wake`)'
  if (claim && (claim.suspectAt ?? 0) <= now) {
    const fix = `Look in its chat for a pending approval, send it ${wake}, or start a second chat.`
    return { reason: 'stalled', message: `The Brain took this request and has gone quiet. ${fix}` }
  }
  if (claim?.state === 'reading') return { reason: 'reading', message: 'The Brain is reading the request.' }
  if (claim) return { reason: 'thinking', message: 'The Brain is thinking.' }

  const lastActive = stores.brains.lastActive(route)
  if (lastActive === undefined)
    return { reason: 'no_brain', message: `No chat serves route ${route}. ${startHint(route)}` }
  if (stores.claims.anyTrusted(route, now) || stores.polls.candidates(route).some(({ polling }) => polling)) {
    return { reason: 'busy', message: `Every Brain of route ${route} is busy. Another chat would share the work.` }
  }
  const silence = now - lastActive
  if (silence <= PAUSE_MS) return { reason: 'busy', message: `Waiting for the chat of route ${route} to call again.` }
  const fix = `${wake}, or start a new chat with \`dsh-fusion prompt ${route}\`.`
  if (silence <= stores.settings.config.timeouts.turnSeconds * 1000 + OVERTIME_MS) {
    const quiet = `The chat of route ${route} has not called for over ${PAUSE_MS / 1000} s.`
    return { reason: 'stalled', message: `${quiet} If it has stopped, send it ${fix}` }
  }
  return { reason: 'resting', message: `The chat of route ${route} has ended its turn. Send it ${fix}` }
}
