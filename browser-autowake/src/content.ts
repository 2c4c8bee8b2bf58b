import { ORDER_MS, type PageState, type Turn, type WakeOrder } from '../../src/contract/wake.ts'
import type { TabReport } from './messages.ts'
import { look, type Sight, send, until } from './page.ts'
import { chatIdOf } from './selectors.ts'

/** Put in by the build, so that nothing which answers on the daemon's port can choose what is typed. */
declare const WAKE_MESSAGE: string

/** The stop button may blink out between two parts of one turn. */
const TURN_END_MS = 700
const LOAD_MS = 8000
const TURN_START_MS = 6000
/** The daemon sets the real limits. This one holds whatever it says. */
const MAX_WAKES_A_MINUTE = 6

let port: chrome.runtime.Port | undefined
let reported = ''
let chat = chatIdOf(location.pathname)
let turn: Turn | null = null
let stoppedAt: number | null = null
let composerLostAt: number | null = null
/** Lasts until the page is reloaded or shows a turn, so a page that has changed is not typed into again and again. */
let mismatch: 'no_send' | 'no_stop' | null = null
let isWaking = false
let wakes: number[] = []

/** Starts a wait, at whose end the page is looked at again. */
function startWait(now: number, ms: number): number {
  setTimeout(report, ms + 10)
  return now
}

function followTurn({ isRunning, hasDialog, composer }: Sight, now: number): void {
  const isOpen = turn?.to === null
  if (isRunning && !isOpen) turn = { from: now, to: null }
  if (isRunning) mismatch = null
  // A turn that waits for an approval is not over.
  if (!isOpen || isRunning || hasDialog || !composer) stoppedAt = null
  else if (stoppedAt === null) stoppedAt = startWait(now, TURN_END_MS)
  else if (turn && now >= stoppedAt + TURN_END_MS) turn = { ...turn, to: stoppedAt }
}

function pageState(sight: Sight, now: number): PageState {
  composerLostAt = sight.composer ? null : (composerLostAt ?? startWait(now, LOAD_MS))
  if (sight.hasDialog) return 'dialog'
  if (composerLostAt !== null) return now < composerLostAt + LOAD_MS ? 'loading' : 'no_composer'
  if (mismatch) return mismatch
  if (turn?.to === null) return 'running'
  return sight.hasDraft && !isWaking ? 'draft' : 'idle'
}

function report(): PageState {
  const now = Date.now()
  const current = chatIdOf(location.pathname)
  // A new chat gets its address during its first turn.
  if (current !== chat && chat !== null) turn = null
  chat = current
  const sight = look()
  followTurn(sight, now)
  const message: TabReport = { chat, path: location.pathname, page: pageState(sight, now), turn }
  if (port && JSON.stringify(message) !== reported) {
    reported = JSON.stringify(message)
    port.postMessage(message)
  }
  return message.page
}

async function wake(order: WakeOrder): Promise<void> {
  const now = Date.now()
  wakes = wakes.filter((at) => at > now - 60_000)
  // An order comes again with each state of the daemon, until the daemon has seen its turn.
  if (isWaking || wakes.includes(order.at) || now > order.at + ORDER_MS || wakes.length >= MAX_WAKES_A_MINUTE) return
  const { composer } = look()
  if (report() !== 'idle' || order.chat !== chat || !composer) return
  wakes.push(order.at)
  isWaking = true
  const outcome = await send(composer, WAKE_MESSAGE)
  if (outcome === 'no_send') mismatch = outcome
  const hasBegun = (): boolean => (turn?.from ?? 0) >= now || look().isRunning || look().hasDialog
  if (outcome === 'sent' && !(await until(hasBegun, TURN_START_MS))) mismatch = 'no_stop'
  isWaking = false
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

observer.observe(document.body, {
  subtree: true,
  childList: true,
  attributeFilter: ['aria-label', 'aria-disabled', 'data-testid', 'disabled', 'hidden', 'open', 'type', 'd'],
})
for (const event of ['input', 'focusin', 'focusout']) document.addEventListener(event, report, true)
navigation.addEventListener('currententrychange', report)
// A page that comes back from the back-forward cache has lost its port without being told.
addEventListener('pageshow', ({ persisted }) => persisted && connect())
connect()
