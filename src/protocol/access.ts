import { z } from 'zod'
import { unmaskedString } from './mask.ts'

export const BRAIN_PATH = '/brain-mcp'
/** The one OAuth scope: the use of `/brain-mcp`. */
export const BRAIN_SCOPE = 'brain'
export const RESOURCE_METADATA_PATH = '/.well-known/oauth-protected-resource'

export function isLoopback(hostname: string): boolean {
  return ['127.0.0.1', 'localhost', '[::1]'].includes(hostname)
}

/** Plain HTTP would carry tokens in clear, so it is for loopback only. */
export function isSecureUrl(url: URL): boolean {
  return url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback(url.hostname))
}

const secureUrl = z
  .string()
  .trim()
  .refine((text) => URL.canParse(text) && isSecureUrl(new URL(text)), {
    error: 'must be an address that starts with https://',
    abort: true,
  })

/** Takes the connector URL too, since that is what people have on their clipboard. Gives a bare origin. */
export const originSchema = secureUrl
  .refine((text) => {
    const { href, origin } = new URL(text)
    return ['/', BRAIN_PATH, `${BRAIN_PATH}/`].some((path) => href === origin + path)
  }, 'must be a host with no path, such as https://box.tailnet.ts.net: OAuth needs the root of the host')
  .overwrite((text) => URL.parse(text)?.origin ?? text)

const seconds = (fallback: number): z.ZodDefault<z.ZodInt> => z.int().min(1).max(31_536_000).default(fallback)

/** The keys of config.json that say who reaches the public listener, and how. */
export const accessConfigShape = {
  publicUrl: originSchema.optional().describe('The address of your own tunnel, or of a named Cloudflare tunnel.'),
  tunnel: z
    .strictObject({
      kind: z.enum(['none', 'quick', 'named']).default('none').describe('The Cloudflare tunnel that the daemon runs.'),
      token: unmaskedString.min(16).optional().describe("A named tunnel's token, from Cloudflare's dashboard."),
      command: z.string().trim().min(1).default('cloudflared').describe('The name or path of cloudflared.'),
    })
    .refine(({ kind, token }) => kind !== 'named' || token, { path: ['token'], error: 'is needed by a named tunnel' })
    .prefault({}),
  oauth: z
    .strictObject({
      enabled: z.boolean().default(true).describe('Off, only `staticToken` opens /brain-mcp.'),
      redirectUris: z
        .array(secureUrl)
        .default([])
        .describe("Exact addresses that a login may return to, besides ChatGPT's, Claude's and loopback."),
      metadataOrigins: z
        .array(originSchema)
        .default([])
        .describe('Origins whose client ID metadata documents are fetched, besides chatgpt.com and claude.ai.'),
      accessTokenSeconds: seconds(3600).describe('The life of an access token.'),
      refreshTokenSeconds: seconds(2_592_000).describe('A grant ends when its client has not refreshed for this long.'),
      refreshGraceSeconds: seconds(120).describe('How long a used refresh token still works, for parallel refreshes.'),
    })
    .prefault({}),
}
export type AccessConfig = z.infer<z.ZodObject<typeof accessConfigShape>>

/** The client name of `doctor --login`, whose short-lived grant must not pass for a connector. */
export const DOCTOR_CLIENT = 'dsh-fusion doctor'

export interface TunnelStatus {
  kind: 'quick' | 'named'
  /** A tunnel that is `down` is started again after a pause. */
  state: 'starting' | 'up' | 'down'
  /** Why it is down, and the fix. */
  error: string | null
}

export interface AccessStatus {
  /** The origin under which ChatGPT reaches the daemon. */
  publicUrl: string | null
  /** What to paste into ChatGPT: `publicUrl` and `/brain-mcp`. */
  connectorUrl: string | null
  /** Null unless the daemon runs cloudflared. */
  tunnel: TunnelStatus | null
  oauth: boolean
  /** How many OAuth grants work at the present address. */
  grants: number
  /** The former public URL, while a connector made for it has not been made again. `problems` says so too. */
  staleConnector: string | null
}

/**
 * One consent by the owner. `GET /v1/grants` lists them, newest first. `POST /v1/grants/:id/revoke` ends one and
 * `POST /v1/grants/revoke` all; both answer `{revoked: GrantView[]}`.
 */
export interface GrantView {
  /** Safe to show: it is no credential. */
  id: string
  /** What the client calls itself. Untrusted text. */
  clientName: string
  clientId: string
  /** The host that the login returned to, such as chatgpt.com. */
  returnsTo: string
  /** The origin under which it was given. */
  issuer: string
  /** False when that origin is not the present one, so that its tokens are refused. */
  usable: boolean
  createdAt: number
  /** To the nearest minute. */
  lastUsedAt: number | null
}
