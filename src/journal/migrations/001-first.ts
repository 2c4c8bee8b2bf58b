/** Format 1, which 0.1.0 released. Never edit it: add a migration. */
export const first: string = `
CREATE TABLE blocks (
  hash TEXT NOT NULL UNIQUE,
  tokens INTEGER NOT NULL,
  bytes INTEGER NOT NULL,
  label TEXT NOT NULL,
  pieces BLOB NOT NULL,
  body BLOB NOT NULL,
  attachment TEXT
) STRICT;

CREATE TABLE links (
  hash TEXT NOT NULL UNIQUE,
  parent TEXT,
  block TEXT NOT NULL,
  entries INTEGER NOT NULL,
  tokens INTEGER NOT NULL,
  bytes INTEGER NOT NULL
) STRICT;

CREATE TABLE requests (
  seq INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL UNIQUE,
  route TEXT NOT NULL,
  session TEXT NOT NULL,
  purpose TEXT NOT NULL,
  probe TEXT,
  system TEXT NOT NULL,
  catalog TEXT NOT NULL,
  head TEXT,
  entries INTEGER NOT NULL,
  tokens INTEGER NOT NULL,
  bytes INTEGER NOT NULL,
  kept INTEGER NOT NULL DEFAULT 1,
  state TEXT NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'claimed', 'decided', 'failed', 'cancelled')),
  attempts INTEGER NOT NULL DEFAULT 0,
  pages INTEGER NOT NULL DEFAULT 0,
  sent_bytes INTEGER NOT NULL DEFAULT 0,
  created_at INTEGER NOT NULL,
  deadline INTEGER NOT NULL,
  ended_at INTEGER,
  outcome TEXT,
  CHECK ((ended_at IS NULL) = (state IN ('queued', 'claimed')) AND (ended_at IS NULL) = (outcome IS NULL))
) STRICT;
CREATE INDEX open_requests ON requests (seq) WHERE ended_at IS NULL;
CREATE INDEX unhappy_requests ON requests (state) WHERE state IN ('failed', 'cancelled');
CREATE TRIGGER outcome_is_final BEFORE UPDATE OF state, outcome ON requests WHEN old.ended_at IS NOT NULL
  BEGIN SELECT raise(ABORT, 'the request has ended'); END;

CREATE TABLE timeline (
  request INTEGER NOT NULL REFERENCES requests ON DELETE CASCADE,
  n INTEGER NOT NULL,
  at INTEGER NOT NULL,
  type TEXT NOT NULL,
  brain TEXT,
  detail TEXT NOT NULL,
  PRIMARY KEY (request, n)
) STRICT, WITHOUT ROWID;

CREATE TABLE conversations (
  id TEXT NOT NULL UNIQUE,
  route TEXT NOT NULL,
  key TEXT NOT NULL,
  chat TEXT,
  state TEXT NOT NULL CHECK (state IN ('active', 'resting', 'ended', 'retired')),
  first_contact INTEGER NOT NULL,
  last_contact INTEGER NOT NULL,
  memory TEXT NOT NULL,
  UNIQUE (route, chat)
) STRICT;

CREATE TABLE claims (
  nonce TEXT NOT NULL UNIQUE,
  request INTEGER NOT NULL,
  conversation TEXT NOT NULL,
  state TEXT NOT NULL CHECK (state IN ('reading', 'thinking', 'decided', 'lost')),
  repairs INTEGER NOT NULL DEFAULT 0,
  suspect_at INTEGER
  CHECK ((suspect_at IS NOT NULL) = (state IN ('reading', 'thinking')))
) STRICT;
CREATE UNIQUE INDEX one_claim_per_request ON claims (request) WHERE suspect_at IS NOT NULL;
CREATE UNIQUE INDEX one_claim_per_conversation ON claims (conversation) WHERE suspect_at IS NOT NULL;

CREATE TABLE totals (
  decisions INTEGER NOT NULL,
  calls INTEGER NOT NULL,
  bytes INTEGER NOT NULL,
  whole_calls INTEGER NOT NULL,
  whole_bytes INTEGER NOT NULL
) STRICT;
INSERT INTO totals VALUES (0, 0, 0, 0, 0);


CREATE TABLE oauth_clients (
  id TEXT PRIMARY KEY,
  metadata TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  -- 1 once the owner has let it in. A stranger's registrations cannot push it out.
  approved INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE oauth_grants (
  id TEXT PRIMARY KEY,
  client_id TEXT NOT NULL,
  -- The client's metadata as the owner approved it.
  client TEXT NOT NULL,
  returns_to TEXT NOT NULL,
  issuer TEXT NOT NULL,
  scope TEXT NOT NULL,
  resource TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  -- 1 once its code has been exchanged for tokens.
  active INTEGER NOT NULL DEFAULT 0,
  last_used_at INTEGER,
  -- When the last of its tokens expires.
  expires_at INTEGER NOT NULL
) STRICT;

CREATE TABLE oauth_tokens (
  hash TEXT PRIMARY KEY,
  kind TEXT NOT NULL CHECK (kind IN ('AuthorizationCode', 'AccessToken', 'RefreshToken')),
  grant_id TEXT NOT NULL REFERENCES oauth_grants ON DELETE CASCADE,
  audience TEXT,
  payload TEXT NOT NULL,
  expires_at INTEGER NOT NULL,
  used_at INTEGER
) STRICT;
CREATE INDEX oauth_tokens_by_grant ON oauth_tokens (grant_id);
CREATE INDEX oauth_tokens_by_expiry ON oauth_tokens (expires_at);

CREATE TABLE access_values (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;

CREATE TABLE agents (
  id TEXT PRIMARY KEY,
  name TEXT NOT NULL,
  status TEXT NOT NULL,
  run INTEGER NOT NULL,
  cwd TEXT NOT NULL,
  workspace TEXT NOT NULL,
  provider TEXT NOT NULL,
  model TEXT,
  effort TEXT,
  preset TEXT,
  permission TEXT NOT NULL,
  web_url TEXT,
  session_id TEXT NOT NULL,
  -- The latest run whose task is known to be in DSH's saved conversation.
  saved_run INTEGER NOT NULL DEFAULT 0,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL
) STRICT;
CREATE INDEX agents_in_order ON agents (status IN ('queued', 'running'), updated_at);

CREATE TABLE agent_runs (
  agent_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
  run INTEGER NOT NULL,
  -- JSON. Null while the run is open.
  result TEXT,
  -- JSON, only where the result had to be shortened.
  whole_result TEXT,
  PRIMARY KEY (agent_id, run)
) STRICT;
CREATE INDEX agent_runs_open ON agent_runs (agent_id, run) WHERE result IS NULL;

CREATE TABLE agent_events (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  agent_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
  run INTEGER NOT NULL,
  at INTEGER NOT NULL,
  -- JSON.
  event TEXT NOT NULL
) STRICT;
CREATE INDEX agent_events_of_agent ON agent_events (agent_id, id);


CREATE TABLE completions (
  agent_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
  run INTEGER NOT NULL,
  thread_id TEXT NOT NULL,
  codex_home TEXT NOT NULL,
  state TEXT NOT NULL CHECK (state IN ('watching', 'pending', 'held', 'sent', 'delivered')),
  -- When it entered this state.
  since INTEGER NOT NULL,
  -- Sent: the turn that took it, once Codex has said. Otherwise the latest turn seen, up to when it was held.
  turn_id TEXT,
  -- Set when it went out in the reply to this tool call, and not as a wake-up.
  call_id TEXT,
  wakes INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (agent_id, run, thread_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX completions_open ON completions (thread_id) WHERE state != 'delivered';


CREATE TABLE passes (
  id TEXT PRIMARY KEY,
  kind TEXT NOT NULL CHECK (kind IN ('dashboard', 'extension')),
  hash TEXT NOT NULL UNIQUE,
  created_at INTEGER NOT NULL
) STRICT;

CREATE TABLE chat_links (
  chat TEXT NOT NULL UNIQUE,
  brain TEXT,
  misses INTEGER NOT NULL
) STRICT;
`
