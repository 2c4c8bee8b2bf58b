/** The run that came with each agent's permission. */
export const grantedRun: string = `
ALTER TABLE agents ADD COLUMN granted_run INTEGER NOT NULL DEFAULT 0
`
