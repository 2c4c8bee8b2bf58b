/** Ties the steps of a sequence to its decision, and finds a session's newest request. */
export const sequences: string = `
ALTER TABLE requests ADD COLUMN origin INTEGER;
ALTER TABLE requests ADD COLUMN done INTEGER NOT NULL DEFAULT 0;
ALTER TABLE requests ADD COLUMN skipped TEXT;
CREATE INDEX requests_of_session ON requests (session)
`
