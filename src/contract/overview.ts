import type { Failure } from '../base/errors.ts'
import type { Route } from '../config/routes.ts'
import type { Decision } from './decision.ts'
import type { WaitReason } from './request.ts'

/** What the control API tells of routes, Brains and requests. Only `SnapshotView` holds snapshot text. Times are epoch ms. */

/** A longer pause between a reply and a call that needs no thought puts the chat's turn in doubt. */
export const PAUSE_MS = 90_000

export interface BrainView {
  /** Safe to show: it is not a cursor. */
  id: string
  /** `silent`: it neither polls nor holds a claim, so its turn has probably ended. */
  state: 'polling' | 'reading' | 'thinking' | 'stalled' | 'resting' | 'silent'
  firstContact: number
  lastContact: number
  turnStartedAt: number
  /** Tokens that count against the route's `chatBudget`. */
  contextUsed: number
  /** The sessions whose base it holds. */
  sessions: string[]
  /** The request that it has claimed. */
  request: string | null
  decisions: number
}

export interface RouteView extends Pick<Route, 'id' | 'modelId' | 'reasoningEffort' | 'contextWindow' | 'chatBudget'> {
  brains: BrainView[]
}

export interface RequestView {
  id: string
  route: string
  session: string
  purpose: 'step' | 'one-off'
  state: 'queued' | 'claimed' | 'decided' | 'failed' | 'cancelled'
  createdAt: number
  endedAt: number | null
  /** Set while it is open. */
  waiting: { reason: WaitReason; message: string } | null
  kind: Decision['kind'] | null
  failure: Failure | null
  attempts: number
  /** The size of the whole snapshot. */
  entries: number
  tokens: number
  bytes: number
  /** What was sent for it. */
  pages: number
  sentBytes: number
}

export interface TimelineEvent {
  at: number
  type: 'queued' | 'claimed' | 'page' | 'repair' | 'failover' | 'released' | 'decided' | 'failed' | 'cancelled'
  brain: string | null
  /** A few words, such as "2 of 5, 27400 bytes". */
  detail: string
}

export interface RequestDetail extends RequestView {
  timeline: TimelineEvent[]
}

export interface SnapshotView {
  system: string
  catalog: string
  entries: { label: string; text: string }[]
  decision: Decision | null
}

export interface Totals {
  decisions: number
  /** The tool calls and bytes that carried requests. */
  calls: number
  bytes: number
  /** What the same requests would cost as whole snapshots, paged. */
  wholeCalls: number
  wholeBytes: number
}

export interface Overview {
  routes: RouteView[]
  open: RequestView[]
  totals: Totals
}
