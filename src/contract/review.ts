const REVIEW = '/review'

/**
 * DSH's Auto review asks about each action, with the history of the last review and a little more. As a session of
 * their own, reviews cost only that news, and leave alone all that a Brain holds of the session under review.
 */
export function reviewSessionOf(session: string): string {
  return session + REVIEW
}

/** The session under review. Undefined for any other session than one of reviews. */
export function reviewedSessionOf(session: string): string | undefined {
  return session.endsWith(REVIEW) ? session.slice(0, -REVIEW.length) : undefined
}
