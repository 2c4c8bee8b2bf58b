import type { ChatStatus, PageState, Turn, WakeState } from '../../src/contract/wake.ts'

// What the three parts of the extension tell each other, over ports named `tab` and `popup`.

/** From a tab to the worker, which answers with a `WakeOrder` when there is one. */
export interface TabReport {
  chat: string | null
  path: string
  page: PageState
  turn: Turn | null
}

export interface ChatRow {
  id: string
  title: string
  /** Both are null for an open chat that is not bound. */
  route: string | null
  status: ChatStatus | null
  isCurrent: boolean
}

export interface PopupView {
  link: 'unpaired' | 'offline' | 'connected'
  routes: WakeState['routes']
  chats: ChatRow[]
  error?: string | undefined
}

export type Command =
  | { type: 'pair'; code: string }
  | { type: 'unpair' }
  | { type: 'bind'; chat: string; route: string | null }
  | { type: 'resume'; chat: string }
