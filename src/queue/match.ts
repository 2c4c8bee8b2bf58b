import { reviewSessionOf } from '../contract/review.ts'

/** A Brain that wants work. */
export interface Candidate {
  brain: string
  route: string
  /** The sessions whose base it holds, each with the `seq` of the request that it last got. */
  holds: Map<string, number>
  /** How many of its sessions are running an action, and so will soon be back. */
  acting: number
  /** The session that it would rather go on with. Until `until` it takes no other, which is `ms` after its last step. */
  stay?: { session: string; until: number; ms: number }
  /** False between two polls: it takes nothing, but its sessions wait for it. */
  polling: boolean
  /** When it stops being a candidate. */
  until: number
}

function best<T>(items: Iterable<T>, score: (item: T) => number): T | undefined {
  let winner: T | undefined
  for (const item of items) if (winner === undefined || score(item) > score(winner)) winner = item
  return winner
}

/**
 * Pairs one route's requests, given oldest first, with its candidates.
 * A Brain goes on with its session. Otherwise a request goes to the Brain with its newest base, or to the least busy one.
 */
export function match<R extends { session: string }, C extends Candidate>(
  requests: R[],
  candidates: C[],
  now: number,
): [R, C][] {
  if (!candidates.some(({ polling }) => polling)) return []
  const free = new Set(candidates.filter(({ until }) => until > now))
  // The session that a Brain stays for cannot go on before its review is answered.
  const isStaying = ({ stay }: C, { session }: R): boolean =>
    stay !== undefined && stay.until > now && session !== reviewSessionOf(stay.session)
  const holderOf = ({ session }: R): C | undefined =>
    best(
      [...free].filter(({ holds }) => holds.has(session)),
      ({ holds }) => holds.get(session) ?? 0,
    )
  const pairs = new Map<R, C>()
  const pair = (request: R, candidate: C | undefined): void => {
    if (!candidate?.polling || pairs.has(request)) return
    pairs.set(request, candidate)
    free.delete(candidate)
  }

  for (const request of requests) {
    const holder = holderOf(request)
    if (holder?.stay?.session === request.session) pair(request, holder)
  }
  for (const request of requests) {
    const holder = holderOf(request)
    if (holder) {
      if (!isStaying(holder, request)) pair(request, holder)
      continue
    }
    const spares = [...free].filter((candidate) => candidate.polling && !isStaying(candidate, request))
    pair(
      request,
      best(spares, ({ acting }) => -acting),
    )
  }
  return [...pairs]
}
