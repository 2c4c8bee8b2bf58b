// Which file a line of output is from, and so whether it is code or config.
import { firstIndex } from './escapes.ts'
import { remembered } from './remembered.ts'

/**
 * - `config`: settings or data, where a value needs no quotes.
 * - `script`: commands for a shell, where a space ends a value.
 * - `code`: a program, where only what is quoted is a value.
 * - `prose`: documentation and translations, which speak of passwords and seldom hold one.
 */
export type Place = 'config' | 'script' | 'code' | 'prose'

const PLACES: [Place, RegExp][] = [
  [
    'code',
    /\.(?:[cm]?[jt]sx?|py[iw]?|rb|php|go|rs|java|kts?|scala|groovy|gradle|swift|dart|[ch](?:c|pp|xx)?|hh|mm?|cs|fs|vb|exs?|erl|clj[sc]?|hs|ml|lua|p[lm]|r|jl|zig|nim|sol|vue|svelte|astro|[sp]?css|less|proto|graphql|prisma|map|ipynb|ps1)$/i,
  ],
  [
    'prose',
    /\.(?:mdx?|markdown|rst|adoc|html?|pot?|arb|xlf)$|(?:^|[\\/])(?:locales?|i18n|l10n|lang|translations?)[\\/]|(?:strings\.xml|messages\w*\.properties)$/i,
  ],
  [
    'script',
    /(?:\.(?:(?:ba|z|k)?sh|fish|bat|cmd|mk|envrc|(?:ba|z)shrc|profile|\w+_history)|Dockerfile[\w.]*|Makefile|Procfile|Caddyfile)$/i,
  ],
  [
    'config',
    /(?:\.(?:env(?:\.[\w.-]+)?|ya?ml|json[c5l]?|toml|ini|cfg|cnf|conf(?:ig)?|properties|xml|plist|tf(?:vars|state)?|hcl|[ct]sv|service|xcconfig|vars|\w*rc|pgpass|s3cfg)|(?:^|[\\/])(?:credentials|config))$/i,
  ],
]

const placeOfFile = remembered((path) => {
  const name = path.replace(/\.(?:example|sample|dist|template|bak|orig|old|local|j2|erb)$/, '')
  return PLACES.find(([, pattern]) => pattern.test(name))?.[0]
})

export const placeOf = (path: string | undefined): Place | undefined => (path ? placeOfFile(path) : undefined)

/** How DSH's `read`, `grep` and editor, a diff, a patch and `head` name the file whose lines follow. */
const HEADING =
  /^(?:<path>(.{1,1000})<\/path>|(?:\+\+\+ b\/|diff --git a\/\S{1,500} b\/|\*\*\* (?:Add|Update) File: )(.{1,1000})|==> (.{1,1000}) <==|Here's the content of (.{1,1000}) with line numbers.*|(?!Line \d)(.{1,500})(?=\r?\nLine \d+: ))\r?$/gm

/** Each starts with a rare character where it can, since a search stops at every one of those. */
const IN_HEADINGS = ['<path>', '+++ b/', '--git a/', 'File: ', '==> ', "Here's the content of ", '\nLine ']

/** The headings of a text, from its start to its end. */
export class Headings {
  readonly #starts: number[] = []
  readonly #paths: string[] = []
  readonly #before: string | undefined

  /** `before` is the file that the text begins in. */
  constructor(text: string, before: string | undefined) {
    this.#before = before
    if (!IN_HEADINGS.some((hint) => text.includes(hint))) return
    for (const match of text.matchAll(HEADING)) {
      this.#starts.push(match.index)
      this.#paths.push(match.slice(1).find(Boolean) as string)
    }
  }

  pathAt(position: number): string | undefined {
    const next = firstIndex(this.#starts.length, (index) => (this.#starts[index] as number) > position)
    return this.#paths[next - 1] ?? this.#before
  }
}

/** How `grep` begins a line: with its file, and perhaps its number. */
const FILE_GUTTER = /((?:[A-Z]:)?[^\s:="'(]{1,300}?)(?:(:\d+:|-\d+-)|:)/y
/** What other tools put before a line: its number, a container's name, or a diff's sign. */
const GUTTER =
  /\uFEFF?(?:Line \d+: ?| *\d+(?:: |:(?!\d)|\t| {2}|[→│])|[\w.-]+[-_]\d+ +\| )?(?:\+|[<>] |-(?![- ]\S))?\uFEFF?/y

/** A line of config can begin like `grep`'s, as `db.password:x` and `host:5432:app` do. */
function fileOfGutter(text: string, from: number): { path: string; end: number } | undefined {
  FILE_GUTTER.lastIndex = from
  const [gutter, path = '', number] = FILE_GUTTER.exec(text) ?? []
  if (!gutter || !/[./]|file$/.test(path) || /^[-+#]/.test(path)) return undefined
  const isFile =
    placeOf(path) !== undefined || (/^\.?\//.test(path) && !path.startsWith('//')) || (number && path.includes('/'))
  return isFile || /\.(?:sql|txt|log)$/.test(path) ? { path, end: from + gutter.length } : undefined
}

export interface Line {
  /** Where the file's own text starts, after the gutter. */
  start: number
  /** Before the line break. */
  end: number
  /** The file that the gutter names. */
  path: string | undefined
}

/** The line that begins at `from`. */
export function lineFrom(text: string, from: number): Line {
  const lineBreak = text.indexOf('\n', from)
  const end = lineBreak < 0 ? text.length : lineBreak - Number(text[lineBreak - 1] === '\r')
  const file = fileOfGutter(text, from)
  GUTTER.lastIndex = from
  const start = file?.end ?? from + (GUTTER.exec(text)?.[0].length ?? 0)
  return { start: Math.min(start, end), end, path: file?.path }
}

export const lineAround = (text: string, position: number): Line =>
  lineFrom(text, position === 0 ? 0 : text.lastIndexOf('\n', position - 1) + 1)

/** A diff has the line that takes its place next, under the same name. */
export const wasRemoved = (text: string, { start }: Line): boolean => text[start - 1] === '-'

/** Undefined after the last line. */
export function lineAfter(text: string, { end }: Line): Line | undefined {
  const lineBreak = text.indexOf('\n', end)
  return lineBreak < 0 ? undefined : lineFrom(text, lineBreak + 1)
}

const SIGNS_OF_CODE =
  /(?:^|[\s:+-])(?:(?:const|let|var|val) \w+ ?[=:]|(?:def|func|function|fn|fun) [\w(]|(?:class|interface|struct|enum|type) [A-Z]\w*(?: ?[{(:<=]| extends| struct)|return [\w'"({[]|import [\w{*]|(?:public|private|readonly) \w+[ :])|\b(?:this|self)\.\w|\b(?:return[{\x22(]|(?<=[;{}])if\(\w|function\(|var[ {]\w)|^ +\* |\) ?(?:=>|\{$|;$|:$)|\s[\w.]+\($/gm

/** How many characters away a sign of code may be. */
const NEAR = 240

/** For output that names no file, as that of `cat`. It reads the text at most once, so ask for positions in order. */
export class SignsOfCode {
  readonly #text: string
  /** The first sign that is not too far before the last position. */
  #next = Number.NEGATIVE_INFINITY

  constructor(text: string) {
    this.#text = text
  }

  areNear(position: number): boolean {
    if (this.#next < position - NEAR) {
      SIGNS_OF_CODE.lastIndex = Math.max(0, position - NEAR)
      this.#next = SIGNS_OF_CODE.exec(this.#text)?.index ?? Number.POSITIVE_INFINITY
    }
    return this.#next < position + NEAR
  }
}
