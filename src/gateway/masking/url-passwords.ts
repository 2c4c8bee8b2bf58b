import { isRandom, type Span } from './shapes.ts'

/** People leave @ and / in a password unescaped. After `@sha256:` comes an image's digest, and before it a tag. */
const IN_AUTHORITY =
  /:\/{2,4}(?<user>[^\s:/"'`<>[\\]{0,128}):(?<password>[^\s/"'`<>\\]{1,256}|[\w+/=]{16,256})@(?!sha256:)(?=[\w[$%{/])/dg
const IN_QUERY = /(?<=\S[?&])(?:password|passwd|pwd)=(?<password>[^\s&#"'`<>\\),;]{1,256})/dgi

/** Variables and format strings, in the common languages. */
const VARIABLE = /^\$[A-Za-z_]+$|^\$\d$|\$\(|\{.*\}|^\[.*\]$|^%(?:[a-z]|\(\w+\)s|\w+%)$|^[A-Z]+(?:_[A-Z]+)+$|^[:([{]/
const STAND_IN_WORDS =
  /password|passwd|pass|pwd|secret|token|example|sample|dummy|fake|test|change|redacted|hidden|admin|root|user|your|here|some|foo|bar|baz|api|key|the|my|me|db|[-_.*x…]/gi

function isStandIn(password: string, user: string | undefined): boolean {
  if (password.length < 3 || password === user || VARIABLE.test(password)) return true
  // With a / in it, it is more often a port and a path, as in http://localhost:5173/node_modules/@vite.
  if (password.includes('/')) return /^\d+\//.test(password) || !isRandom(password)
  return password.replace(STAND_IN_WORDS, '') === ''
}

/** Only the password is masked: a model needs the rest of the address. */
export function findUrlPasswords(text: string): Span[] {
  return [...text.matchAll(IN_AUTHORITY), ...text.matchAll(IN_QUERY)]
    .filter(({ groups }) => !isStandIn(groups?.password as string, groups?.user))
    .map(({ indices }) => indices?.groups?.password as Span)
}
