import { Entry, focusIn } from './entry.ts'
import { look, menuRows, onUser, squeeze, until } from './page.ts'

// All that the extension does to the page: it picks the connector, types one message, and presses Send.

const STEP_MS = 3000
/** The typed name has already enabled the send button, so the button does not show that the editor has the rest. */
const EDITOR_MS = 150

export interface Sending {
  /** `gave_way` is to the user, and `disturbed` is by something that the page did. */
  outcome: 'sent' | 'gave_way' | 'disturbed' | 'no_send'
  hasConnector: boolean
}

/** Notes the focus and the selection. Returns a function that puts them back. */
function keepFocus(): () => void {
  const holder = document.activeElement as HTMLElement | null
  const selection = getSelection()
  const range = selection?.rangeCount ? selection.getRangeAt(0).cloneRange() : undefined
  return () => {
    const { composer } = look()
    if (!holder?.isConnected || composer?.contains(holder) || !composer?.contains(document.activeElement)) return
    composer.blur()
    selection?.removeAllRanges()
    // A form field keeps a selection of its own.
    if (range && !holder.matches('input, textarea')) selection?.addRange(range)
    holder.focus({ preventScroll: true })
  }
}

function isNamed(row: HTMLElement, name: string): boolean {
  const wanted = squeeze(name).toLowerCase()
  return [row, ...row.querySelectorAll('*')].some(({ textContent }) => squeeze(textContent).toLowerCase() === wanted)
}

/** Types `@` and the name, and picks the one row of that name. `waitFor` is false once the wake has to give way. */
async function pickConnector(
  entry: Entry,
  name: string,
  waitFor: (isSo: () => boolean) => Promise<boolean>,
): Promise<boolean> {
  const before = new Set(menuRows())
  const rows = (): HTMLElement[] => menuRows().filter((row) => !before.has(row) && isNamed(row, name))
  // A space would close the menu.
  if (!entry.type(`@${name.split(' ')[0]}`) || !(await waitFor(() => rows().length > 0))) return false
  const [row, twin] = rows()
  if (!row || twin) return false
  entry.pick(row)
  return waitFor(() => look().chips.length > 0)
}

/**
 * Sends `message` from the empty composer, with `connector` if that can be picked. It gives way if the user does
 * anything, a turn starts, a draft turns up or the tab moves on, and what it does not send it takes back.
 */
export async function send(composer: HTMLElement, message: string, connector: string): Promise<Sending> {
  const { mark } = look()
  const entry = new Entry(composer, mark)
  const giveFocusBack = keepFocus()
  const done = new AbortController()
  const { signal } = done
  let unsent: Sending['outcome'] = 'no_send'

  function finish(reason = unsent): void {
    if (signal.aborted) return
    done.abort()
    unsent = reason
    const giveLatestFocusBack = look().otherField && keepFocus()
    entry.takeBack()
    ;(giveLatestFocusBack || giveFocusBack)()
  }
  function mustGiveWay(): boolean {
    const now = look()
    const isTaken = now.hasStop || now.hasDialog || now.hasAttachment || now.otherField !== undefined
    if (!signal.aborted && (isTaken || now.mark !== mark || !entry.isAlone)) finish('disturbed')
    return signal.aborted
  }
  async function waitFor(isSo: () => boolean, ms = STEP_MS): Promise<boolean> {
    await until(() => mustGiveWay() || isSo(), ms)
    return !mustGiveWay() && isSo()
  }

  function giveWay({ type, target }: Event): void {
    // The composer shrinks when the entry is taken back, so a press on it may put the caret in what lies behind.
    if (type === 'pointerdown' && entry.composer.contains(target as Node))
      addEventListener('pointerup', () => focusIn(entry.composer), { capture: true, once: true })
    finish('gave_way')
  }

  // Each of these comes before its effect, so no key lands beside the entry, and the page never saves it as a draft.
  onUser(giveWay, signal)
  navigation.addEventListener('navigate', giveWay, { signal })
  addEventListener('beforeunload', giveWay, { signal })
  try {
    const hasConnector = connector !== '' && (await pickConnector(entry, connector, waitFor))
    if (!hasConnector && !signal.aborted) entry.takeBack()
    if (!signal.aborted && entry.type(message)) {
      await waitFor(() => false, EDITOR_MS)
      if (await waitFor(() => look().send !== undefined)) {
        look().send?.click()
        // This ends when the page empties the box. If it ignores the click, the message is taken back.
        await waitFor(() => false)
        return { outcome: 'sent', hasConnector }
      }
    }
    return { outcome: unsent, hasConnector }
  } finally {
    finish()
  }
}
