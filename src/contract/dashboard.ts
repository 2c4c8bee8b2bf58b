import { z } from 'zod'
import type { PluginLoad } from '../config/plugin-loads.ts'
import type { GrantView } from './access.ts'
import type { AgentView, DiffFile, RunResult, WorkStanding } from './agents.ts'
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

/** What an agent's drawer shows. */
export interface AgentDetail {
  agent: AgentView
  /** Of the run that was asked for, or else the latest, once it has ended. */
  result: RunResult | null
  /** The work of that run on files, or else of the last run before it that did any. */
  work: WorkStanding | null
}

export interface AgentDiff {
  /** The first of `total`. */
  files: DiffFile[]
  total: number
  /** Lines, in all files. */
  added: number
  removed: number
}

export interface Step {
  id: string
  at: number
  ms: number
}

export interface DashboardState {
  /** The daemon's time, which all other times here are by. */
  now: number
  status: Status
  requests: RequestView[]
  /** The newest request, whatever `requests` is filtered by. */
  latest: RequestView | null
  /** The latest decided requests, oldest first. */
  steps: Step[]
  agents: AgentView[]
  grants: GrantView[]
  autowake: AutowakeView
  pluginLoads: PluginLoad[]
}
