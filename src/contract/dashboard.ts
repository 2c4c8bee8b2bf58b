import { z } from 'zod'
import type { GrantView } from './access.ts'
import type { AgentView } from './agents.ts'
import type { RequestView } from './overview.ts'
import type { Status } from './status.ts'
import type { AutowakeView } from './wake.ts'

/** How much of each list the dashboard shows. */
export const viewQuerySchema = z.object({
  requests: z.coerce.number<number>().int().min(1).max(1000).default(8),
  agents: z.coerce.number<number>().int().min(1).max(1000).default(5),
  state: z.enum(['failed', 'cancelled', 'decided']).optional(),
})
export type ViewQuery = z.infer<typeof viewQuerySchema>

export interface Step {
  id: string
  at: number
  ms: number
}

/** `GET /dashboard/api/live` streams this as NDJSON: all of it first, and then the fields that change. */
export interface DashboardState {
  status: Status
  requests: RequestView[]
  /** The newest request, whatever `requests` is filtered by. */
  latest: RequestView | null
  /** The latest decided requests, oldest first. */
  steps: Step[]
  agents: AgentView[]
  grants: GrantView[]
  autowake: AutowakeView
}

/** A narrow credential: one signed-in dashboard, or one paired extension. */
export interface Pass {
  /** Safe to show: it is not the token. */
  id: string
  kind: 'dashboard' | 'extension'
  createdAt: number
}

export interface PassStore {
  /** Returns the token, of which only a hash is kept. */
  issue(kind: Pass['kind']): string
  find(kind: Pass['kind'], token: string | undefined): Pass | undefined
  list(kind: Pass['kind']): Pass[]
  remove(id: string): void
}
