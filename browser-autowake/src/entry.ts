import { look, squeeze } from './page.ts'
import { SELECTORS } from './selectors.ts'

type Place = [node: Node, offset: number]

/** Each character in the composer that is neither white space nor part of a chip, and where it is. */
function lettersOf(composer: HTMLElement): { text: string; places: Place[] } {
  const walker = document.createTreeWalker(composer, NodeFilter.SHOW_TEXT)
  const places: Place[] = []
  let text = ''
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    if (node.parentElement?.closest(SELECTORS.chip)) continue
    for (const [offset, letter] of (node.nodeValue ?? '').split('').entries()) {
      if (!squeeze(letter)) continue
      text += letter
      places.push([node, offset])
    }
  }
  return { text, places }
}

/** Focuses the range that `select` sets, or else the end. False if the composer does not take the focus. */
export function focusIn(composer: HTMLElement, select: ((range: Range) => void) | null = null): boolean {
  composer.focus({ preventScroll: true })
  if (!composer.contains(document.activeElement)) return false
  const range = new Range()
  range.selectNodeContents(select ? composer : (composer.lastElementChild?.closest('p') ?? composer))
  if (select) select(range)
  else range.collapse()
  getSelection()?.removeAllRanges()
  getSelection()?.addRange(range)
  return true
}

/**
 * Runs an editing command there. Unlike a changed `textContent`, the page's editor takes note of it. A command acts on
 * whatever has the focus, so it runs only if the composer got that.
 */
function edit(composer: HTMLElement, select: ((range: Range) => void) | null, command: string, text = ''): boolean {
  return focusIn(composer, select) && document.execCommand(command, false, text)
}

/** What one wake has put in a composer that was empty. It is kept apart from whatever else turns up there. */
export class Entry {
  #typed = ''
  #hasChip = false
  #composer: HTMLElement
  readonly #mark: Element | undefined

  constructor(composer: HTMLElement, mark: Element | undefined) {
    this.#composer = composer
    this.#mark = mark
  }

  /** The page may draw a new editor for the same chat. That of another chat is never taken for it. */
  get composer(): HTMLElement {
    const { composer, mark } = look()
    if (composer && mark === this.#mark) this.#composer = composer
    return this.#composer
  }

  /** Whether the composer holds this entry and nothing else. */
  get isAlone(): boolean {
    const { text } = lettersOf(this.composer)
    const chips = this.composer.querySelectorAll(SELECTORS.chip).length
    // The chip takes the place of the typed name.
    if (this.#hasChip && chips === 1 && this.#typed.startsWith('@') && text === '') return true
    return text === this.#typed && chips <= Number(this.#hasChip)
  }

  type(text: string): boolean {
    // The page may act on the input event, which comes before the command returns.
    this.#typed = lettersOf(this.composer).text + squeeze(text)
    return edit(this.composer, null, 'insertText', text)
  }

  pick(row: HTMLElement): void {
    this.#hasChip = true
    row.click()
  }

  /** Removes this entry, and leaves all else. */
  takeBack(): void {
    const { composer, isAlone } = this
    const { text, places } = lettersOf(composer)
    const at = this.#typed ? text.indexOf(this.#typed) : -1
    const [first, last] = [places[at], places[at + this.#typed.length - 1]]
    if (isAlone) {
      if (composer.textContent) edit(composer, () => {}, 'delete')
    } else if (first && last) {
      const select = (range: Range): void => {
        range.setStart(...first)
        range.setEnd(last[0], last[1] + 1)
      }
      edit(composer, select, 'delete')
      const chip = this.#hasChip && composer.querySelector(SELECTORS.chip)
      if (chip) edit(composer, (range) => range.selectNode(chip), 'delete')
      getSelection()?.modify('move', 'forward', 'documentboundary')
    }
    this.#typed = ''
    this.#hasChip = false
  }
}
