import { SELECTORS } from './selectors.ts'

// All that the extension reads from the page: the composer's form, the menu that `@` opens, whether a dialog is open,
// which element is the first message, and whether the field that has the focus is empty.

function isShown(element: HTMLElement): boolean {
  return !element.closest(SELECTORS.leftPage) && element.checkVisibility({ visibilityProperty: true })
}

function all(selector: string, root: ParentNode | null | undefined): HTMLElement[] {
  return [...(root?.querySelectorAll<HTMLElement>(selector) ?? [])]
}

function shown(selector: string, root: ParentNode | null | undefined): HTMLElement | undefined {
  return all(selector, root).find(isShown)
}

/** An approval's buttons may look like any other, so nothing inside a dialog is ever offered for a click. */
function clickable(selector: string, root: ParentNode | null | undefined): HTMLElement[] {
  return all(selector, root).filter(
    (element) =>
      isShown(element) && !element.closest(SELECTORS.dialog) && !element.matches(':disabled, [aria-disabled="true"]'),
  )
}

export function menuRows(): HTMLElement[] {
  return clickable(SELECTORS.menuRow, document)
}

/** Editors add and change white space, so text is compared without it. */
export function squeeze(text: string): string {
  return text.replace(/[\s\u200b\ufeff]+/g, '')
}

function textOf(box: Element): string {
  return squeeze(box instanceof HTMLTextAreaElement || box instanceof HTMLInputElement ? box.value : box.textContent)
}

export interface Sight {
  composer: HTMLElement | undefined
  /** An element that is another one in each chat. */
  mark: Element | undefined
  /** The send button, if it can be pressed. */
  send: HTMLElement | undefined
  chips: HTMLElement[]
  isFilled: boolean
  hasAttachment: boolean
  hasStop: boolean
  hasDialog: boolean
  /** What has the focus, if that takes keys and is not the composer. */
  otherField: 'empty' | 'filled' | undefined
}

export function look(): Sight {
  const composer = shown(SELECTORS.composer, document)
  const form = composer?.closest('form') ?? undefined
  const hasAttachment = Boolean(shown(SELECTORS.attachment, form))
  const focused = document.activeElement
  const isElsewhere = focused?.matches(':read-write, select, iframe') && !composer?.contains(focused)
  const field = focused && isElsewhere && !focused.closest(SELECTORS.leftPage) ? focused : undefined
  return {
    composer,
    mark: shown(SELECTORS.message, document) ?? form,
    send: clickable(SELECTORS.send, form)[0],
    chips: all(SELECTORS.chip, composer),
    isFilled: hasAttachment || Boolean(composer && textOf(composer)),
    hasAttachment,
    hasStop: Boolean(shown(SELECTORS.stop, form)),
    hasDialog: Boolean(shown(SELECTORS.dialog, document)),
    otherField: field && (field.matches(':read-write') && textOf(field) ? 'filled' : 'empty'),
  }
}

/** Resolves once the page changes so that `isSo` holds, or with false after `ms`. A hidden tab's timers are slow. */
export function until(isSo: () => boolean, ms: number): Promise<boolean> {
  return new Promise((resolve) => {
    const finish = (result: boolean): void => {
      observer.disconnect()
      clearTimeout(timer)
      resolve(result)
    }
    const observer = new MutationObserver(() => isSo() && finish(true))
    const timer = setTimeout(() => finish(isSo()), ms)
    observer.observe(document.body, { subtree: true, childList: true, attributes: true, characterData: true })
    if (isSo()) finish(true)
  })
}

/** Calls `listener` when the user begins to do anything, before the page hears of it and before a key lands. */
export function onUser(listener: (event: Event) => void, signal?: AbortSignal): void {
  for (const type of ['keydown', 'pointerdown', 'beforeinput', 'compositionstart', 'paste', 'drop'])
    addEventListener(type, (event) => event.isTrusted && listener(event), { capture: true, signal })
}
