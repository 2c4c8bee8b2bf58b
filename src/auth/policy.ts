import { isLoopback } from '../base/loopback.ts'
import { type AccessConfig, BRAIN_PATH } from '../config/access.ts'

type OAuthConfig = AccessConfig['oauth']

const KNOWN_REDIRECTS = [
  /^https:\/\/chatgpt\.com\/connector_platform_oauth_redirect$/,
  /^https:\/\/chatgpt\.com\/connector\/oauth\/[\w-]+$/,
  /^https:\/\/claude\.ai\/api\/mcp\/auth_callback$/,
]

/** The origins of ChatGPT and Claude. */
export const KNOWN_ORIGINS: readonly string[] = ['https://chatgpt.com', 'https://claude.ai']

/** A loopback redirect without its port, which a local program picks anew at each login. Else undefined. */
export function loopbackRedirect(uri: string): string | undefined {
  const url = URL.parse(uri)
  if (!url || !/^https?:$/.test(url.protocol) || !isLoopback(url.hostname) || url.username || url.password) return
  url.port = ''
  return url.href
}

export function mayReturnTo(uri: string, oauth: OAuthConfig): boolean {
  return KNOWN_REDIRECTS.some((known) => known.test(uri)) || oauth.redirectUris.includes(uri) || !!loopbackRedirect(uri)
}

export function mayFetch(url: string, oauth: OAuthConfig): boolean {
  return [...KNOWN_ORIGINS, ...oauth.metadataOrigins].includes(URL.parse(url)?.origin ?? '')
}

/** Clients name the resource by the endpoint or by its origin, and on loopback under either name. */
export function namesResource(indicator: string, issuer: string): boolean {
  const spell = (url: string): string | undefined =>
    URL.parse(url)
      ?.href.replace(/\/$/, '')
      .replace(/^http:\/\/localhost:/, 'http://127.0.0.1:')
  return [issuer, issuer + BRAIN_PATH].map(spell).includes(spell(indicator))
}
