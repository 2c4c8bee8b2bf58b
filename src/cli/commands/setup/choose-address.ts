// What the user wants as the daemon's address, from flags or from questions. Nothing is changed here.

import which from 'which'
import { FusionError } from '../../../base/errors.ts'
import { originSchema } from '../../../config/access.ts'
import { type TunnelConfig, tunnelIdSchema } from '../../../config/tunnel.ts'
import { tunnelCommand } from '../../../contract/tunnel-command.ts'
import type { Guide } from '../../ui/guide.ts'

export interface AddressFlags {
  publicUrl?: string
  tunnel?: Address['kind']
}

export interface Address extends Pick<TunnelConfig, 'token' | 'id' | 'apiKey'> {
  kind: TunnelConfig['kind'] | 'tailscale'
  publicUrl?: string
}

const OPENAI_SETTINGS = 'https://platform.openai.com/settings/organization'

/** People copy a bare host name from their tunnel's output as often as an address. */
const parseOrigin = (text: string): ReturnType<typeof originSchema.safeParse> =>
  originSchema.safeParse(text.includes('://') ? text : `https://${text.trim()}`)

function originFault(text: string): string | undefined {
  const issue = parseOrigin(text).error?.issues[0]
  return issue && `The public URL ${issue.message}.`
}

function idFault(text: string): string | undefined {
  const issue = text ? tunnelIdSchema.safeParse(text).error?.issues[0] : undefined
  return issue && `The tunnel's ID ${issue.message}.`
}

/** Called before anything is changed, so that a wrong flag costs nothing. */
export function addressFromFlags({ publicUrl: text, tunnel }: AddressFlags): Address | undefined {
  const refuse = (problem: string, fix?: string): never => {
    throw new FusionError('bad_request', problem, fix)
  }
  if (text === undefined && !tunnel) return undefined
  const fault = text !== undefined && originFault(text)
  if (fault) refuse(fault)
  const publicUrl = text && parseOrigin(text).data
  const kind = tunnel ?? 'none'
  if (kind === 'none') return { kind, publicUrl }
  if (kind === 'named') {
    if (!publicUrl) refuse('A named tunnel needs its host name.', 'Add --public-url https://….')
    return { kind, publicUrl, token: process.env.TUNNEL_TOKEN }
  }
  if (publicUrl) refuse(`With --tunnel ${kind} the address is not yours to choose.`, 'Leave out --public-url.')
  if (kind !== 'openai') return { kind }
  const id = process.env.CONTROL_PLANE_TUNNEL_ID?.trim()
  const wrongId = id && idFault(id)
  if (wrongId) refuse(wrongId, 'Correct CONTROL_PLANE_TUNNEL_ID.')
  return { kind, id, apiKey: process.env.CONTROL_PLANE_API_KEY }
}

export function missingProgram(tunnel: TunnelConfig): FusionError | undefined {
  const { command, missing } = tunnelCommand(tunnel)
  return which.sync(command, { nothrow: true }) ? undefined : new FusionError('not_found', missing.problem, missing.fix)
}

/** Undefined for an empty answer. */
async function askOrigin(guide: Guide, message: string): Promise<string | undefined> {
  const answer = await guide.text(`${message} (empty to go back)`, (text) => (text ? originFault(text) : undefined))
  return answer ? parseOrigin(answer).data : undefined
}

/** An empty answer keeps the `stored` one. */
function askSecret(guide: Guide, message: string, stored: string | undefined): Promise<string> {
  const check = (text: string): string | undefined =>
    text.length >= 16 || (stored && !text) ? undefined : 'Paste all of it.'
  return guide.text(stored ? `${message} (empty to keep the saved one)` : message, check, { secret: true })
}

/** Undefined if the user puts the choice off. */
export async function askAddress(guide: Guide, tunnel: TunnelConfig, port: number): Promise<Address | undefined> {
  const kind = await guide.select('ChatGPT needs a public address or a tunnel to this machine. Which one?', [
    { value: 'tailscale', label: 'Tailscale Funnel', hint: 'recommended: stable and free' },
    { value: 'openai', label: "OpenAI's Secure MCP Tunnel", hint: 'stable, and nothing is public; needs an API key' },
    { value: 'named', label: 'A named Cloudflare tunnel', hint: 'stable; needs your domain' },
    { value: 'own', label: 'A tunnel that I run myself', hint: 'ngrok, a reverse proxy' },
    { value: 'quick', label: 'A quick Cloudflare tunnel', hint: 'for a trial: a new connector at each start' },
    { value: 'later', label: 'Decide later' },
  ])
  if (kind === 'later') return undefined
  if (kind === 'tailscale') return { kind }
  const back = (): Promise<Address | undefined> => askAddress(guide, tunnel, port)
  const local = `http://127.0.0.1:${port}`
  if (kind === 'own') {
    guide.info(`Have it forward the whole host to ${local}`)
    const publicUrl = await askOrigin(guide, 'Its public address')
    return publicUrl ? { kind: 'none', publicUrl } : back()
  }
  const missing = missingProgram({ ...tunnel, kind })
  if (missing) {
    guide.warn(missing.message)
    return back()
  }
  if (kind === 'quick') return { kind }
  if (kind === 'openai') {
    guide.info('Make a tunnel, and a runtime API key with the permissions Tunnels Read and Use:')
    guide.copyable(`${OPENAI_SETTINGS}/tunnels\n${OPENAI_SETTINGS}/api-keys`)
    const id = await guide.text("The tunnel's ID (empty to go back)", idFault, { initial: tunnel.id })
    return id ? { kind, id, apiKey: await askSecret(guide, 'The API key', tunnel.apiKey) } : back()
  }
  guide.info(`In Cloudflare's dashboard, make a tunnel whose public host name leads to ${local}`)
  const publicUrl = await askOrigin(guide, 'That host name')
  return publicUrl ? { kind, publicUrl, token: await askSecret(guide, "The tunnel's token", tunnel.token) } : back()
}
