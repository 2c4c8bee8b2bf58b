// Finds English that is left in Chinese text.

/** Names and units, which Chinese writes in Latin letters too. */
const NAMES = new Set(
  `dsh-fusion DSH DeepSeek Harness Web Brain ChatGPT OpenAI Codex Claude Code Cloudflare cloudflared tunnel-client Tunnels
  Chrome OAuth MCP ACP HTTP JSON URL ID KB MB GB token profile git`.split(/\s+/),
)

/** Code, another program's labels in quotation marks, and what has the dots, slashes or digits of an address or an id. */
const NOT_PROSE = /`[^`]*`|“[^”]*”|https?:[!-~]+|\b[a-f]{8}\b|[\w@:~-]*(\d|[./_]\w)[\w@:~./?=&%-]*/g

/** The random id of a Brain, a chat or a browser, which need not have a digit. */
const CODE = /\b[A-HJKMNP-TV-Z]{6,}\b/g

export function englishIn(text) {
  const words =
    text
      .replace(NOT_PROSE, ' ')
      .replace(CODE, ' ')
      .match(/[a-z][a-z-]*[a-z]/gi) ?? []
  return words.filter((word) => !NAMES.has(word))
}

/** Runs in the page. What a user or a program wrote is marked as such, and left out. */
function ownTexts() {
  const texts = [document.title]
  for (const element of document.querySelectorAll('body, body *')) {
    if (element.closest('code, pre, bdi, script, style, [translate="no"]')) continue
    texts.push(...[...element.childNodes].filter((node) => node instanceof Text).map((node) => node.data))
    texts.push(...['aria-label', 'title', 'placeholder', 'alt'].map((name) => element.getAttribute(name) ?? ''))
  }
  return texts
}

/** The texts of a page or frame that hold English, seen or read aloud. */
export async function englishOn(page) {
  const texts = await page.locator('html').evaluate(ownTexts)
  return texts.filter((text) => englishIn(text).length > 0)
}
