/** Splits a Brain's memory into what it holds, how far it has read, and its turn. */
export const brainState: string = `
UPDATE conversations SET memory = replace(memory, '"own":', '"decision":') WHERE json_valid(memory);
UPDATE conversations SET memory = json_object(
  'held', json_object('spent', memory -> 'spent', 'shared', memory -> 'shared', 'bases', memory -> 'bases'),
  'reading', json_object('position', memory -> 'position', 'delivery', memory -> 'delivery',
    'resentNonce', memory -> 'doubted', 'forgotten', memory -> 'forgotten'),
  'turn', json_object('startedAt', memory -> 'turnStartedAt', 'idleSince', memory -> 'idleSince',
    'paused', json('false'), 'acting', memory -> 'acting', 'streak', memory -> 'run'),
  'decisions', memory -> 'decisions'
) WHERE json_valid(memory)
`
