/** Keeps a task's caller, as JSON, until its run begins, so that a restart does not lose it. */
export const queuedTasks: string = `
ALTER TABLE agent_runs ADD COLUMN queued TEXT
`
