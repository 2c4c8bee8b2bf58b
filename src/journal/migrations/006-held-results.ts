/** What lets a result find a thread in any Codex, or else the user. `Completion` explains the columns. */
export const heldResults: string = `
ALTER TABLE completions ADD COLUMN channel TEXT;
ALTER TABLE completions ADD COLUMN pointed_at INTEGER;
ALTER TABLE completions ADD COLUMN reason TEXT;
ALTER TABLE completions ADD COLUMN untold INTEGER NOT NULL DEFAULT 0;
UPDATE completions SET reason = 'unreachable' WHERE state = 'held';
CREATE INDEX completions_held ON completions (since) WHERE reason IS NOT NULL
`
