import type { Overview, RequestDetail, RequestView, SnapshotView } from './overview.ts'

export interface RequestFilter {
  limit?: number | undefined
  route?: string | undefined
  state?: RequestView['state'] | undefined
}

/** What the user can see and do about requests and Brains. An id may be a unique prefix; an unknown one throws. */
export interface Gateway {
  overview(): Overview
  /** Newest first. */
  list(filter?: RequestFilter): RequestView[]
  detail(id: string): RequestDetail
  snapshot(id: string): SnapshotView
  cancel(id: string): RequestView
  /** Deletes every ended request with its snapshot. Says how many, and how many stay because they had not ended. */
  purge(): Promise<{ purged: number; kept: number }>
  /** Takes the Brain's claim back and turns its calls away, until the chat is started anew. */
  retire(brainId: string): void
  /** Records that the chat's turn has ended, so that its next call begins a new one. */
  endTurn(brainId: string): void
  /** Called after each commit, so throttle what it starts. Returns a function that stops it. */
  onChange(listener: () => void): () => void
}
