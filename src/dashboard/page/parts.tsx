import type { ComponentChildren, JSX } from 'preact'
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks'
import type { ViewQuery } from '../../contract/dashboard.ts'
import { NEW_CHAT_URL } from '../../contract/health.ts'
import { SHELL } from '../words/shell.ts'
import { api } from './api.ts'
import { closeOnBack } from './back-button.ts'
import { wayBackTo } from './focus.ts'
import { age, dateTime } from './format.ts'
import { language } from './language.ts'
import { useAgo, useNow } from './live.tsx'
import { useIsLive } from './liveness.ts'
import { Prose } from './pill.tsx'
import { useIsWaiting } from './waits.ts'

const words = SHELL[language]

interface Parent {
  children?: ComponentChildren
}

export function Card({ title, aside, children }: Parent & { title: string; aside?: ComponentChildren }): JSX.Element {
  const id = useId()
  return (
    <section class="card" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  )
}

export function Empty({ children }: Parent): JSX.Element {
  return <p class="empty">{children}</p>
}

/** Nothing loads while the page is offline. */
export function Loading(): JSX.Element {
  return (
    <WhileLive>
      <p class="note">{words.loading}</p>
    </WhileLive>
  )
}

export function Failure({ text }: { text: string | undefined }): JSX.Element | null {
  if (!text) return null
  return (
    <p class="failure" role="alert">
      <Prose text={text} />
    </p>
  )
}

export function Ago({ at }: { at: number }): JSX.Element {
  return <time title={dateTime(at)}>{useAgo()(at)}</time>
}

/** A running time. */
export function Since({ at }: { at: number }): JSX.Element {
  return <>{age(useNow() - at)}</>
}

/** Shows its children only while the page is connected. For text that describes the present. */
export function WhileLive({ children }: Parent): ComponentChildren {
  return useIsLive() && children
}

export function OfflineBanner(): JSX.Element {
  return (
    <p class="banner offline" role="alert">
      <Prose text={words.outOfDate(dateTime(useNow()))} />
    </p>
  )
}

export function WaitNotice(): JSX.Element {
  return (
    <div class="wait-notice" aria-live="polite">
      {useIsWaiting() && <p>{words.waiting}</p>}
    </div>
  )
}

export function Facts({ of }: { of: Record<string, ComponentChildren> }): JSX.Element {
  return (
    <dl class="facts">
      {Object.entries(of).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  )
}

export function More({ onClick, children }: Parent & { onClick(): void }): JSX.Element {
  return (
    <button type="button" class="more" onClick={onClick}>
      {children ?? words.showMore}
    </button>
  )
}

interface ModalProps extends Parent {
  title: ComponentChildren
  kind: 'drawer' | 'question'
  onClose(): void
}

/**
 * A native dialog, which traps the focus, closes on Escape or Back, and gives the focus back. It is open exactly while it
 * is rendered. The browser's `close` event is not used: it comes up to a frame late, when another dialog may be open.
 */
export function Modal({ title, kind, onClose, children }: ModalProps): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null)
  const id = useId()
  const latestOnClose = useRef(onClose)
  latestOnClose.current = onClose
  useLayoutEffect(() => {
    const element = dialog.current
    const goBack = wayBackTo(document.activeElement)
    element?.setAttribute('closedby', 'any')
    element?.showModal()
    const forget = closeOnBack(() => latestOnClose.current())
    return () => {
      forget()
      element?.close()
      goBack()
    }
  }, [])
  const isLive = useIsLive()
  return (
    <dialog ref={dialog} class={kind} aria-labelledby={id} onCancel={onClose}>
      <header>
        <h2 id={id}>{title}</h2>
        <button type="button" class="quiet" onClick={onClose}>
          {words.close}
        </button>
      </header>
      {!isLive && <OfflineBanner />}
      {children}
      <WaitNotice />
    </dialog>
  )
}

interface CopyProps {
  label: string
  primary?: boolean
  text(): string | Promise<string>
  onCopied?(): void
}

export function Copy({ label, primary, text, onCopied }: CopyProps): JSX.Element {
  const [note, setNote] = useState<string>()
  async function copy(): Promise<void> {
    // Safari allows a write only within the click, so the clipboard is handed the promise.
    const blob = Promise.resolve(text()).then((value) => new Blob([value], { type: 'text/plain' }))
    try {
      await navigator.clipboard.write([new ClipboardItem({ 'text/plain': blob })])
      setNote(words.copied)
      onCopied?.()
    } catch {
      setNote(words.copyFailed)
    }
    setTimeout(() => setNote(undefined), 2000)
  }
  return (
    <button type="button" class={primary ? 'copy primary' : 'copy'} onClick={copy}>
      <span class={note && 'covered'}>{label}</span>
      <span aria-live="polite">{note}</span>
    </button>
  )
}

export function CopyField({ label, text }: { label: string; text: string }): JSX.Element {
  return (
    <div class="tools">
      <code class="field">{text}</code>
      <Copy label={label} text={() => text} />
    </div>
  )
}

/** The most rows that the daemon gives of a list. */
export const MAX_ROWS = 1000

/** The props of a list whose length or filter is part of the page's query. */
export interface Queried {
  /** The query that the page's state answers. */
  query: ViewQuery
  setQuery(change: Partial<ViewQuery>): void
}

/** A route's starting message, or with no route the wake message. The binding key is never put on the page. */
async function messageFor(route: string | undefined): Promise<string> {
  return (await api('GET /dashboard/api/message', { input: { route } })).text
}

export function CopyMessage({ route, primary }: { route?: string; primary?: boolean }): JSX.Element {
  const label = route === undefined ? words.copyWakeMessage : words.copyStartingMessage
  return <Copy label={label} primary={primary} text={() => messageFor(route)} />
}

/** One click leaves the user in a new chat, with the starting message ready to paste. */
export function StartNewChat({ route, primary }: { route: string; primary?: boolean }): JSX.Element {
  const openChat = (): unknown => open(NEW_CHAT_URL, '_blank', 'noreferrer')
  return <Copy label={words.startNewChat} primary={primary} text={() => messageFor(route)} onCopied={openChat} />
}
