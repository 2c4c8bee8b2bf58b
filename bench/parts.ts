import type { Row } from './row.ts'

/** `files` are the sessions that the user wants replayed. */
export const PARTS: Record<string, (files: string[]) => Promise<Row[]>> = {
  sessions: async (files) => (await import('./sessions/main.ts')).benchSessions(files),
  calls: async () => (await import('./calls.ts')).benchCalls(),
  step: async () => (await import('./step.ts')).benchStep(),
  masking: async () => (await import('./masking.ts')).benchMasking(),
  daemon: async () => (await import('./daemon.ts')).benchDaemon(),
  agents: async () => (await import('./agents.ts')).benchAgents(),
  workspace: async () => (await import('./workspace.ts')).benchWorkspace(),
  undo: async () => (await import('./undo.ts')).benchUndo(),
  wake: async () => (await import('./wake.ts')).benchWake(),
  autowake: async () => (await import('./autowake.ts')).benchAutowake(),
  dashboard: async () => (await import('./dashboard.ts')).benchDashboard(),
  scale: async () => (await import('./scale.ts')).benchScale(),
}
