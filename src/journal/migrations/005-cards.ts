/** The chats that have a card, and the keys of their cards. */
export const cards: string = `
CREATE TABLE card_chats (
  id TEXT NOT NULL UNIQUE,
  binding TEXT NOT NULL,
  hint TEXT,
  awake INTEGER NOT NULL,
  misses INTEGER NOT NULL,
  sent_at INTEGER
) STRICT;
CREATE TABLE card_keys (hash TEXT NOT NULL UNIQUE, chat TEXT NOT NULL) STRICT
`
