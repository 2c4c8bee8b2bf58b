// Everything that the extension knows about ChatGPT's page. When the page changes, change this file alone.
// Each selector covers the newer layout (`form[data-chatgpt-composer]`) and the older one (`#prompt-textarea`).

/** The newer layout names its stop button only in the user's language. These are stems of "stop". */
const STOP_WORDS = [
  ...['stop', 'arrêt', 'deten', 'interromp', 'parar', 'anhalten', 'beenden', 'zatrzym', 'durdur', 'henti', 'dừng'],
  ...['Останов', 'Зупин', '停止', '중지', 'إيقاف', 'रोक', 'หยุด'],
]

export const SELECTORS = {
  composer: 'form[data-chatgpt-composer] [data-composer-markdown][contenteditable="true"], #prompt-textarea',

  // These three are looked for inside the composer's form, and nowhere else.
  send: '[data-testid="send-button"], button[type="submit"]',
  stop: [
    '[data-testid="stop-button"]',
    'button:has([data-composer-stop-icon]:not([hidden]))',
    'button:has(svg path[d^="M4.5 5.75"])',
    ...STOP_WORDS.map((word) => `button[aria-label*="${word}" i]`),
  ].join(', '),
  attachment: '[data-composer-attachments] button, img[src^="blob:"]',

  /** A row of the menu that `@` opens. The older layout's sidebar has links of the same class. */
  menuRow: '[data-mention-list-scroll-area] button[data-list-navigation-item], .__menu-item[tabindex="0"]:not([href])',
  /** What picking a connector puts in the composer. */
  chip: '[app-mention-path^="app://"], [data-id^="plugin:"][data-keyword]',

  // Nothing is read from these three. They are only found, and told apart.
  dialog: [
    '[data-codex-approval-surface="true"]:has(button)',
    '[data-testid="tool-approval-card"]:has(button)',
    '[role="dialog"], [role="alertdialog"], dialog[open]',
  ].join(', '),
  message: '[data-user-message-bubble], [data-message-author-role]',
  /** A chat that the user has left stays in the document, with its composer. */
  leftPage: '[data-app-shell-active-page="false"]',
}

/** The attributes by which an element starts or stops matching. */
export const ATTRIBUTES = [
  ...['aria-label', 'aria-disabled', 'data-testid', 'disabled', 'hidden', 'open', 'role', 'type', 'd'],
  ...['data-app-shell-active-page', 'data-codex-approval-surface'],
]

/** The id in `/c/<id>`, which may follow a project's or a GPT's path. */
export function chatIdOf(pathname: string): string | null {
  return /\/c\/([\w-]{1,100})\/?$/.exec(pathname)?.[1] ?? null
}
