/** The host that began each agent. Until now there was one. */
export const agentHosts: string = `
ALTER TABLE agents ADD COLUMN host TEXT NOT NULL DEFAULT 'plugin'
`
