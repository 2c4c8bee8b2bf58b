const MB = 1024 * 1024

/** Every fixed bound, each set well above real use. docs/limits.md explains them. */
export const LIMITS = {
  /** The text of one snapshot. */
  snapshotBytes: 64 * MB,
  entries: 100_000,
  imageBytes: 8 * MB,
  /** The images of one snapshot together. */
  snapshotImageBytes: 128 * MB,
  /** The images of one reply to a Brain, in base64. A larger image comes alone. */
  pageImageBytes: 5 * MB,
  /** An upload is sent in parts of about this size. A larger block is a part by itself. */
  partBytes: 4 * MB,
  decisionBytes: 1 * MB,
  /** Levels of JSON in an action's arguments or a tool's schema. */
  nesting: 64,
  /** In one decision. */
  actions: 10,
  /** Names in one `show`. */
  shown: 100,
  repairs: 5,
  /** Claims that one request may go through. */
  attempts: 5,
  openRequests: 500,
  brains: 1000,
  /** o200k tokens in one reply to a Brain. */
  pageTokens: 9000,
  /** What an image is taken to cost. */
  imageTokens: 1500,
} as const
