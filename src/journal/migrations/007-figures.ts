/**
 * Counts calls by kind, and the tokens that each Brain received, and gives requests their session's project and title.
 * Until now `calls` counted only pages, of which a decision's reply may have carried one, so the older part is a lower bound.
 */
export const figures: string = `
ALTER TABLE totals ADD COLUMN pages INTEGER NOT NULL DEFAULT 0;
ALTER TABLE totals ADD COLUMN repairs INTEGER NOT NULL DEFAULT 0;
ALTER TABLE totals ADD COLUMN idle INTEGER NOT NULL DEFAULT 0;
ALTER TABLE totals ADD COLUMN other INTEGER NOT NULL DEFAULT 0;
ALTER TABLE totals ADD COLUMN steps INTEGER NOT NULL DEFAULT 0;
UPDATE totals SET pages = max(0, calls - decisions), calls = max(calls, decisions),
  steps = decisions + (SELECT count(*) FROM requests WHERE origin IS NOT NULL);
ALTER TABLE totals DROP COLUMN whole_calls;
ALTER TABLE totals DROP COLUMN whole_bytes;
UPDATE conversations
  SET memory = json_set(memory, '$.received', max(0, (memory ->> '$.held.spent') - 600 * (memory ->> 'decisions')))
  WHERE json_valid(memory);
ALTER TABLE requests ADD COLUMN project TEXT;
ALTER TABLE requests ADD COLUMN title TEXT
`
