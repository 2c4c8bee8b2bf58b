import { rules } from '@secretlint/secretlint-rule-preset-recommend'
import { isPlaceholder, isRandom, type Span } from './shapes.ts'

/**
 * Secretlint's rules that are not used. Those for keys and URLs know neither numbered nor cut output, AWS's reports the
 * wrong range, GCP's opens files, and a comment in a file must not turn masking off.
 */
const UNUSED = /-(aws|gcp|privatekey|basicauth|database-connection-string|filter-comments)$/
const VENDOR_RULES = rules.filter(({ meta }) => !UNUSED.test(meta.id))

/** Tokens that name their vendor, and that secretlint lacks or knows in only some lengths. */
const PREFIXED = new RegExp(
  [
    /\bsk-[\w-]{20,}/, // DeepSeek, OpenAI, Anthropic, OpenRouter and many that copy them
    /\b(?:AKIA|ASIA)[A-Z\d]{16}\b/,
    /\b(?:AIza|GOCSPX-|ya29\.)[\w-]{28,}/,
    /\b(?:xai-|pplx-|nvapi-|r8_|whsec_|do[opr]_v1_|pypi-AgE)[\w-]{32,}/,
    /(?<![\w-])eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
)

/** Values that only their place marks as secret. Group 1 is masked if it looks random. */
const NAMED = [
  /(?:(?:api|access|account|auth|secret|private)[-_]?key|secret|token|password|_auth)\\?["']? {0,20}(?:=>|:=|[:=]) {0,20}\\?["'`]?(?!0x)([\w+/-]{20,}={0,2})(?![\w+/(-]|\.\w)/dgi,
  /\b(?:Bearer|Authorization: (?:Basic|token)) ([\w.+/~-]{20,}={0,2})/dgi,
  /:\/\/([\w-]{32,}):(?:x-oauth-basic)?@/dg,
  /"(?:d|p|q|dp|dq|qi)\\?": ?\\?"([\w-]{42,})/dg, // the private parts of a JSON Web Key
]

/** Its engine is asynchronous and reads files. The rules themselves need only somewhere to report to. */
function findWithSecretlint(content: string): Span[] {
  const spans: Span[] = []
  const context = { createTranslator: () => () => '', report: ({ range }: { range: Span }) => spans.push(range) }
  for (const rule of VENDOR_RULES) rule.create(context as never, {}).file?.({ content, filePath: 'output' } as never)
  return spans
}

/** Only long words can be tokens, and the rules take far less time over those than over the whole text. */
function findVendorTokens(text: string): Span[] {
  const words = [...text.matchAll(/[\w.:+/=-]{20,}/g)]
  if (words.length === 0) return []
  const found = findWithSecretlint(words.map(([word]) => word).join(' ')).sort(([a], [b]) => a - b)
  let [index, offset] = [0, 0]
  return found.map(([start, end]) => {
    let word = words[index] as RegExpExecArray
    while (start > offset + word[0].length) {
      offset += word[0].length + 1
      word = words[++index] as RegExpExecArray
    }
    return [start - offset + word.index, end - offset + word.index]
  })
}

export function findTokens(text: string): Span[] {
  const prefixed = [...text.matchAll(PREFIXED)].map(({ 0: token, index }): Span => [index, index + token.length])
  const named = NAMED.flatMap((pattern) => [...text.matchAll(pattern)].map(({ indices }) => indices?.[1] as Span))
  return [...findVendorTokens(text), ...prefixed, ...named.filter((span) => isRandom(text.slice(...span)))].filter(
    (span) => !isPlaceholder(text.slice(...span)),
  )
}
