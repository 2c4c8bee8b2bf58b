import type { ComponentChildren, JSX } from 'preact'
import { useEffect, useId, useLayoutEffect, useRef, useState } from 'preact/hooks'
import { messageOf } from '../../base/errors.ts'
import type { ViewQuery } from '../../contract/dashboard.ts'
import { api } from './api.ts'
import { age, ago, dateTime } from './format.ts'
import { Prose } from './pill.tsx'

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

export function Failure({ text }: { text: string | undefined }): JSX.Element | null {
  if (!text) return null
  return (
    <p class="failure" role="alert">
      <Prose text={text} />
    </p>
  )
}

export function Ago({ at }: { at: number }): JSX.Element {
  return <time title={dateTime(at)}>{ago(at)}</time>
}

/** A running time. It redraws only itself. */
export function Since({ at }: { at: number }): JSX.Element {
  const [, redraw] = useState(0)
  useEffect(() => {
    const timer = setInterval(() => redraw(Date.now()), 1000)
    return () => clearInterval(timer)
  }, [])
  return <>{age(Date.now() - at)}</>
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
      {children ?? 'Show more'}
    </button>
  )
}

interface ModalProps extends Parent {
  title: ComponentChildren
  kind: 'drawer' | 'question'
  onClose(): void
}

/** A native dialog, which traps the focus, closes on Escape and gives the focus back. */
export function Modal({ title, kind, onClose, children }: ModalProps): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null)
  const id = useId()
  useLayoutEffect(() => {
    const element = dialog.current
    element?.setAttribute('closedby', 'any')
    element?.showModal()
    return () => element?.close()
  }, [])
  return (
    <dialog ref={dialog} class={kind} aria-labelledby={id} onClose={onClose}>
      <header>
        <h2 id={id}>{title}</h2>
        <button type="button" class="quiet" onClick={onClose}>
          Close
        </button>
      </header>
      {children}
    </dialog>
  )
}

interface ActionProps {
  label: string
  /** Names what the action is done to. */
  subject: string
  consequence: string
  act(): Promise<unknown>
}

/** A button that asks before it acts. */
export function Action({ label, subject, consequence, act }: ActionProps): JSX.Element {
  const [isAsking, setAsking] = useState(false)
  const [error, setError] = useState<string>()
  const close = (): void => {
    setAsking(false)
    setError(undefined)
  }
  return (
    <>
      <button type="button" class="quiet" aria-label={`${label} ${subject}`} onClick={() => setAsking(true)}>
        {label}
      </button>
      {isAsking && (
        <Modal kind="question" title={`${label} ${subject}?`} onClose={close}>
          <p>{consequence}</p>
          <Failure text={error} />
          <footer>
            <button
              type="button"
              class="danger"
              onClick={() => act().then(close, (failure) => setError(messageOf(failure)))}
            >
              Yes, {label.toLowerCase()}
            </button>
          </footer>
        </Modal>
      )}
    </>
  )
}

interface CopyProps {
  label: string
  primary?: boolean
  text(): string | Promise<string>
}

export function Copy({ label, primary, text }: CopyProps): JSX.Element {
  const [note, setNote] = useState<string>()
  async function copy(): Promise<void> {
    // Safari allows a write only within the click, so the clipboard is handed the promise.
    const blob = Promise.resolve(text()).then((value) => new Blob([value], { type: 'text/plain' }))
    try {
      await navigator.clipboard.write([new ClipboardItem({ 'text/plain': blob })])
      setNote('Copied')
    } catch {
      setNote('Copy failed')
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

/** What a list is given whose length or filter is part of the page's query. */
export interface Queried {
  query: ViewQuery
  setQuery(query: ViewQuery): void
}

/** A route's starting message, or with no route the wake message. The binding key is never put on the page. */
export function CopyMessage({ route, primary }: { route?: string; primary?: boolean }): JSX.Element {
  const text = async (): Promise<string> => (await api('GET /dashboard/api/message', { input: { route } })).text
  const label = route === undefined ? 'Copy wake message' : 'Copy starting message'
  return <Copy label={label} primary={primary} text={text} />
}
