import type { ChatStatus } from '../../../contract/wake.ts'
import { WAKE } from '../../../contract/words/wake.ts'

/** What to do, for the states in which the card itself can help. */
const HINTS: Partial<Record<ChatStatus, string>> = {
  stopped: 'Several wakes in a row did not start a turn. Press Wake now, or check that this chat has the connector.',
  limited: 'This chat has had its wakes for the hour. Wake now still works.',
  retired: 'Send this chat the starting message again.',
  dialog: 'Answer the approval or dialog in this chat.',
  unreachable: 'Run dsh-fusion status to see why.',
}

/** Every word that the card shows. The names of states and the risk are those of the dashboard and the popup. */
export const WORDS = {
  title: 'dsh-fusion',
  keepAwake: 'Keep this chat awake',
  wakeNow: 'Wake now',
  risk: WAKE.en.risk,
  status: (status: ChatStatus): string => WAKE.en.status[status],
  hint: (status: ChatStatus): string | undefined => HINTS[status],
  waiting: (count: number): string =>
    count === 0 ? 'Nothing waits' : count === 1 ? '1 request waits' : `${count} requests wait`,
  turnLeft: (minutes: number): string => (minutes > 0 ? `${minutes} min left in this turn` : 'This turn is ending'),
  link: {
    connecting: { label: 'Connecting', hint: undefined },
    offline: { label: 'Not connected', hint: 'dsh-fusion does not answer. This card keeps trying.' },
    ended: { label: 'Card ended', hint: 'This card has no valid key. Send the starting message for a new one.' },
  },
  trouble: {
    refused: 'The wake message was not accepted. Press Wake now, or send it by hand.',
    unsaved: 'The switch could not be saved. Try again.',
  },
}
