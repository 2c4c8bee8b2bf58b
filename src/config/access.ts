import { z } from 'zod'
import { isSecureUrl } from '../base/loopback.ts'
import { tunnelSchema } from './tunnel.ts'

export const BRAIN_PATH = '/brain-mcp'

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
  tunnel: tunnelSchema.prefault({}),
  oauth: z
    .strictObject({
      enabled: z
        .boolean()
        .default(true)
        .describe("Off, only `staticToken` opens /brain-mcp. OpenAI's tunnel turns it off."),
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
