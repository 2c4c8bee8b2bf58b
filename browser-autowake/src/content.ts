import { ORDER_MS, type PageState } from '../../src/contract/wake.ts'
import type { TabOrder, TabReport } from './messages.ts'
import { look, onUser, until } from './page.ts'
import { ATTRIBUTES, chatIdOf } from './selectors.ts'
import { send } from './send.ts'
import { TabState } from './tab-state.ts'

/** Put in by the build, so that nothing which answers on the daemon's port can choose what is typed. */
declare const WAKE_MESSAGE: string

const TURN_START_MS = 6000
/** The daemon sets the real limits. This one holds whatever it says. */
const MAX_WAKES_A_MINUTE = 6
/** After this many, wakes go without the connector until a reload, so a menu that has changed cannot stop them. */
const MAX_BROKEN_PICKS = 2

const tab = new TabState(chatIdOf(location.pathname), Date.now())
let port: chrome.runtime.Port | undefined
let reported = ''
let timer: ReturnType<typeof setTimeout> | undefined
/** Lasts until the page is reloaded or shows a turn, so a page that has changed is not typed into again and again. */
let mismatch: 'no_send' | 'no_stop' | null = null
/** One message that starts no turn was only dropped. A second shows that the page has changed. */
let wasDropped = false
/** The chat whose latest wake went without the connector. */
let unpicked: string | undefined
/** Wakes in a row that ended while the connector was being picked, with no user at work. */
let brokenPicks = 0
let isWaking = false
let wakes: number[] = []

function report(): PageState {
  const now = Date.now()
  const state = tab.see(look(), chatIdOf(location.pathname), isWaking, now)
  clearTimeout(timer)
  if (Number.isFinite(tab.nextLook)) timer = setTimeout(report, tab.nextLook - now + 10)
  if (state === 'running') [mismatch, wasDropped] = [null, false]
  const { chat, turn } = tab
  const page = state === 'dialog' ? state : (mismatch ?? state)
  const message: TabReport = { chat, path: location.pathname, page, turn, unpicked: unpicked === chat }
  if (port && JSON.stringify(message) !== reported) {
    reported = JSON.stringify(message)
    port.postMessage(message)
  }
  return page
}

async function awaitTurn(chat: string, since: number): Promise<void> {
  const isKnown = (): boolean => (tab.turn?.from ?? 0) >= since || tab.chat !== chat || look().hasDialog
  if (await until(isKnown, TURN_START_MS)) return
  if (wasDropped) mismatch = 'no_stop'
  wasDropped = true
}

async function wake({ chat, at, connector }: TabOrder): Promise<void> {
  const now = Date.now()
  wakes = wakes.filter((earlier) => earlier > now - 60_000)
  // An order comes again with each state of the daemon, until the daemon has seen its turn.
  if (isWaking || wakes.includes(at) || now > at + ORDER_MS || wakes.length >= MAX_WAKES_A_MINUTE) return
  const { composer } = look()
  if (report() !== 'idle' || chat !== tab.chat || !composer) return
  wakes.push(at)
  isWaking = true
  try {
    const { outcome, hasConnector } = await send(
      composer,
      WAKE_MESSAGE,
      brokenPicks < MAX_BROKEN_PICKS ? connector : '',
    )
    if (hasConnector) brokenPicks = 0
    else if (outcome === 'disturbed') brokenPicks++
    if (outcome === 'no_send') mismatch = outcome
    if (outcome !== 'sent') return
    unpicked = connector && !hasConnector ? chat : undefined
    await awaitTurn(chat, now)
  } finally {
    isWaking = false
    report()
  }
}

function touched(): void {
  tab.touch(Date.now())
  report()
}

const observer = new MutationObserver(() => report())

/** Connecting starts the service worker, so each time that Chrome stops it, an open tab brings it back. */
function connect(): void {
  // The extension was removed or reloaded, and this script is left over.
  if (!chrome.runtime?.id) {
    observer.disconnect()
    return
  }
  port?.disconnect()
  port = chrome.runtime.connect({ name: 'tab' })
  port.onMessage.addListener(wake)
  port.onDisconnect.addListener(() => {
    void chrome.runtime.lastError
    port = undefined
    setTimeout(connect, 100)
  })
  reported = ''
  report()
}

observer.observe(document.body, { subtree: true, childList: true, attributeFilter: ATTRIBUTES })
for (const event of ['input', 'focusin', 'focusout']) document.addEventListener(event, report, true)
onUser(touched)
// A click in a frame reaches this page only as the loss of its focus.
addEventListener('blur', () => document.activeElement instanceof HTMLIFrameElement && touched())
navigation.addEventListener('currententrychange', report)
// A page that comes back from the back-forward cache has lost its port without being told.
addEventListener('pageshow', ({ persisted }) => persisted && connect())
connect()
