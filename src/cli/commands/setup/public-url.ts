import { setTimeout as sleep } from 'node:timers/promises'
import which from 'which'
import { FusionError } from '../../../base/errors.ts'
import { isLoopback } from '../../../base/loopback.ts'
import { originSchema } from '../../../config/access.ts'
import { readConfig } from '../../../config/config-files.ts'
import { editConfig } from '../../../config/edit-settings.ts'
import { callDaemon } from '../../../contract/control-client.ts'
import type { Status } from '../../../contract/status.ts'
import { execute } from '../../integrations/execute.ts'
import type { Guide } from '../../ui/guide.ts'
import { checkDiscovery } from '../doctor/reach.ts'

export interface AddressFlags {
  publicUrl?: string
  tunnel?: Address['kind']
}

interface Address {
  kind: 'none' | 'quick' | 'named'
  publicUrl?: string
  token?: string
}

export const CLOUDFLARED_FIX =
  "Install it from Cloudflare's downloads page, or set tunnel.command in config.json to its path."
const TUNNEL_SECONDS = 45

/** People copy a bare host name from their tunnel's output as often as an address. */
const parseOrigin = (text: string): ReturnType<typeof originSchema.safeParse> =>
  originSchema.safeParse(text.includes('://') ? text : `https://${text.trim()}`)

function originFault(text: string): string | undefined {
  const issue = parseOrigin(text).error?.issues[0]
  return issue && `The public URL ${issue.message}.`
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
  if (tunnel === 'quick' && publicUrl) refuse('A quick tunnel gets its own address.', 'Leave out --public-url.')
  if (tunnel === 'named' && !publicUrl) refuse('A named tunnel needs its host name.', 'Add --public-url https://….')
  return { kind: tunnel ?? 'none', publicUrl, token: tunnel === 'named' ? process.env.TUNNEL_TOKEN : undefined }
}

/** Undefined for an empty answer. */
async function askOrigin(guide: Guide, message: string, initial?: string): Promise<string | undefined> {
  const check = (text: string): string | undefined => (text ? originFault(text) : undefined)
  const answer = await guide.text(`${message} (empty to go back)`, check, { initial })
  return answer ? parseOrigin(answer).data : undefined
}

async function tailscaleName(): Promise<string | undefined> {
  const { output } = await execute('tailscale', ['status', '--json', '--peers=false'], { timeoutSeconds: 5 })
  return /"DNSName":\s*"([\w.-]+?)\.?"/.exec(output)?.[1]
}

async function askAddress(guide: Guide, home: string, port: number): Promise<Address | undefined> {
  const way = await guide.select('ChatGPT needs a public https address for this machine. Where does it come from?', [
    { value: 'tailscale', label: 'Tailscale Funnel', hint: 'recommended: stable and free' },
    { value: 'quick', label: 'A quick Cloudflare tunnel', hint: 'no account, but a new address at each start' },
    { value: 'named', label: 'A named Cloudflare tunnel', hint: 'stable; needs your domain' },
    { value: 'own', label: 'A tunnel that I run myself', hint: 'ngrok, a reverse proxy' },
    { value: 'later', label: 'Decide later' },
  ])
  if (way === 'later') return undefined
  const back = (): Promise<Address | undefined> => askAddress(guide, home, port)
  const local = `http://127.0.0.1:${port}`
  if (way === 'tailscale') {
    guide.info('With Tailscale installed and logged in, run this in another terminal:')
    guide.copyable(`tailscale funnel --bg ${port}`)
    const publicUrl = await askOrigin(guide, 'The address that it prints', await tailscaleName())
    return publicUrl ? { kind: 'none', publicUrl } : back()
  }
  if (way === 'own') {
    guide.info(`Have it forward the whole host to ${local}`)
    const publicUrl = await askOrigin(guide, 'Its public address')
    return publicUrl ? { kind: 'none', publicUrl } : back()
  }
  if (!which.sync(readConfig(home).tunnel.command, { nothrow: true })) {
    guide.warn(`cloudflared was not found. ${CLOUDFLARED_FIX}`)
    return back()
  }
  if (way === 'quick') return { kind: 'quick' }
  guide.info(`In Cloudflare's dashboard, make a tunnel whose public host name leads to ${local}`)
  const publicUrl = await askOrigin(guide, 'That host name')
  if (!publicUrl) return back()
  const tooShort = (token: string): string | undefined => (token.length < 16 ? 'Paste the whole token.' : undefined)
  return { kind: 'named', publicUrl, token: await guide.text("The tunnel's token", tooShort, { secret: true }) }
}

async function saveAddress(home: string, address: Address): Promise<void> {
  const { kind, token } = address
  const { tunnel } = readConfig(home)
  if (kind !== 'none' && !which.sync(tunnel.command, { nothrow: true })) {
    throw new FusionError('not_found', `${tunnel.command} was not found.`, CLOUDFLARED_FIX)
  }
  if (kind === 'named' && !token && !tunnel.token) {
    throw new FusionError('bad_request', 'A named tunnel needs its token.', 'Set the variable TUNNEL_TOKEN to it.')
  }
  await writeAddress(home, address)
}

async function writeAddress(home: string, { kind, publicUrl, token }: Address): Promise<void> {
  await editConfig(home, (config) => {
    if (publicUrl) config.publicUrl = publicUrl
    else delete config.publicUrl
    // The dashboard shows the token at the end of a command, and people copy all of it.
    const given = token ? { token: token.trim().split(/\s+/).at(-1) } : {}
    if (config.tunnel || kind !== 'none') config.tunnel = { ...config.tunnel, kind, ...given }
  })
}

async function tunnelUp(home: string): Promise<Status> {
  const deadline = performance.now() + TUNNEL_SECONDS * 1000
  for (;;) {
    const status = await callDaemon('GET /v1/status', { home })
    if (!status.tunnel || (status.tunnel.state === 'up' && status.publicUrl)) return status
    if (status.tunnel.state === 'down' || performance.now() > deadline) {
      if (status.tunnel.error) throw new FusionError('timeout', status.tunnel.error)
      throw new FusionError('timeout', 'The tunnel is not up yet.', 'See `dsh-fusion logs`.')
    }
    await sleep(200)
  }
}

/** False when the user would sooner choose another address. */
async function confirmReach(guide: Guide, status: Status, origin: string): Promise<boolean> {
  for (;;) {
    const check = await guide.busy(`Calling ${origin}`, async () => {
      // A new Cloudflare name takes a few seconds to resolve, and a failed look-up is cached.
      for (let tries = status.tunnel ? 4 : 0; ; tries--) {
        if (status.tunnel) await sleep(3000)
        const result = await checkDiscovery(origin, status)
        if (result.status === 'ok' || tries === 0) return result
      }
    })
    if (check.status !== 'fail') {
      guide.done(check.message)
      return true
    }
    guide.warn(`${check.message}\n${check.fix}`)
    const next = await guide.select('What now?', [
      { value: 'again', label: 'Try again' },
      { value: 'change', label: 'Use another address' },
      { value: 'go', label: 'Go on', hint: 'if only this machine cannot reach it' },
    ])
    if (next !== 'again') return next === 'go'
  }
}

async function bringUp(guide: Guide, home: string): Promise<Status> {
  const status = await guide.busy('Starting the tunnel', () => tunnelUp(home))
  const { tunnel, publicUrl } = status
  if (tunnel) guide.done(`The Cloudflare tunnel is up at ${publicUrl}`)
  if (publicUrl && isLoopback(new URL(publicUrl).hostname))
    guide.warn(`ChatGPT cannot reach ${publicUrl}: it is local.`)
  return status
}

/** Undefined if the address does not work, and the user is to choose another. */
async function tryAddress(guide: Guide, home: string): Promise<Status | undefined> {
  try {
    const status = await bringUp(guide, home)
    return !status.publicUrl || (await confirmReach(guide, status, status.publicUrl)) ? status : undefined
  } catch (error) {
    if (!(error instanceof FusionError) || error.code !== 'timeout') throw error
    guide.warn(error.message)
    return undefined
  }
}

/**
 * Changes the address only as `given` or the user's answer says, so nothing is made public unasked.
 * Undefined if the user puts the choice off. The former address is then put back, as a tunnel that failed would
 * otherwise keep trying, and make the daemon public at some later time.
 */
export async function setUpAddress(
  guide: Guide,
  home: string,
  given: Address | undefined,
): Promise<Status | undefined> {
  const before = readConfig(home)
  if (given) await saveAddress(home, given)
  if (!guide.interactive) return bringUp(guide, home)
  const { publicUrl, tunnel, port } = await callDaemon('GET /v1/status', { home })
  const present = publicUrl ?? (tunnel && 'the Cloudflare tunnel')
  const keep = given || (present && (await guide.confirm(`Keep ${present} as the public address?`)))
  let status = keep ? await tryAddress(guide, home) : undefined
  while (!status) {
    const address = await askAddress(guide, home, port)
    if (!address) {
      await writeAddress(home, { ...before.tunnel, publicUrl: before.publicUrl })
      return undefined
    }
    await saveAddress(home, address)
    status = await tryAddress(guide, home)
  }
  return status
}
