import { setTimeout as sleep } from 'node:timers/promises'
import { FusionError } from '../../../base/errors.ts'
import { isLoopback } from '../../../base/loopback.ts'
import { readConfig } from '../../../config/config-files.ts'
import { editConfig } from '../../../config/edit-settings.ts'
import { TUNNEL_TITLES, type TunnelConfig } from '../../../config/tunnel.ts'
import { callDaemon } from '../../../contract/control-client.ts'
import type { Status } from '../../../contract/status.ts'
import { closeFunnel, openFunnel } from '../../integrations/funnel.ts'
import type { Guide } from '../../ui/guide.ts'
import { checkDiscovery } from '../doctor/reach.ts'
import { type Address, askAddress, missingProgram } from './choose-address.ts'

/** Where UDP is blocked, cloudflared may retry QUIC for over a minute before it turns to TCP. */
const TUNNEL_SECONDS = 120
/** A service may let a tunnel in, and refuse its first call a moment later. */
const SETTLE_MS = 1000

async function saveAddress(guide: Guide, home: string, address: Address): Promise<void> {
  const { kind } = address
  if (kind === 'tailscale') {
    const { port } = await callDaemon('GET /v1/status', { home })
    const publicUrl = await guide.busy('Setting up Tailscale Funnel', () => openFunnel(guide, home, port))
    return writeAddress(home, { kind: 'none', publicUrl })
  }
  const { tunnel } = readConfig(home)
  const need = (key: 'token' | 'id' | 'apiKey', what: string, variable: string): void => {
    if (address[key] || tunnel[key]) return
    throw new FusionError('bad_request', `The tunnel needs its ${what}.`, `Set the variable ${variable} to it.`)
  }
  const missing = kind !== 'none' && missingProgram({ ...tunnel, kind })
  if (missing) throw missing
  if (kind === 'named') need('token', 'token', 'TUNNEL_TOKEN')
  if (kind === 'openai') {
    need('id', 'ID', 'CONTROL_PLANE_TUNNEL_ID')
    need('apiKey', 'API key', 'CONTROL_PLANE_API_KEY')
  }
  await writeAddress(home, { ...address, kind })
}

async function writeAddress(home: string, address: Address & Pick<TunnelConfig, 'kind'>): Promise<void> {
  const { kind, publicUrl, token, id, apiKey } = address
  await editConfig(home, (config) => {
    if (publicUrl) config.publicUrl = publicUrl
    else delete config.publicUrl
    // The dashboard shows the token at the end of a command, and people copy all of it.
    const values = { token: token?.trim().split(/\s+/).at(-1), id, apiKey: apiKey?.trim() }
    const given = Object.fromEntries(Object.entries(values).filter(([, value]) => value))
    if (config.tunnel || kind !== 'none') config.tunnel = { ...config.tunnel, kind, ...given }
  })
}

/** Whether there is something to give ChatGPT: a URL, or the ID of OpenAI's tunnel. */
export function hasAddress({ publicUrl, tunnel }: Status): boolean {
  return Boolean(publicUrl ?? tunnel?.id)
}

async function tunnelUp(guide: Guide, home: string): Promise<Status> {
  const deadline = performance.now() + TUNNEL_SECONDS * 1000
  for (let wasUp = false; ; await sleep(wasUp ? SETTLE_MS : 200)) {
    const status = await callDaemon('GET /v1/status', { home })
    const { tunnel } = status
    const isUp = tunnel?.state === 'up' && hasAddress(status)
    if (!tunnel || (isUp && wasUp)) return status
    wasUp = isUp
    if (tunnel.error) guide.relabel('Starting the tunnel. It has not connected yet, and tries for two minutes')
    if (tunnel.state === 'down' || performance.now() > deadline) {
      if (tunnel.error) throw new FusionError('timeout', tunnel.error)
      throw new FusionError('timeout', 'The tunnel is not up yet.', 'See `dsh-fusion logs`.')
    }
  }
}

/** False when the user would sooner choose another address. */
async function confirmReach(guide: Guide, status: Status, origin: string): Promise<boolean> {
  // A new Funnel fetches its certificate at the first call.
  const isSlow = status.tunnel || new URL(origin).hostname.endsWith('.ts.net')
  for (;;) {
    const check = await guide.busy(`Calling ${origin}`, async () => {
      // A new Cloudflare name takes a few seconds to resolve, and a failed look-up is cached.
      for (let tries = isSlow ? 4 : 0; ; tries--) {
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
  const status = await guide.busy('Starting the tunnel', () => tunnelUp(guide, home))
  const { tunnel, publicUrl } = status
  if (tunnel) guide.done(`${TUNNEL_TITLES[tunnel.kind]} is up at ${tunnel.id ?? publicUrl}`)
  if (publicUrl && isLoopback(new URL(publicUrl).hostname))
    guide.warn(`ChatGPT cannot reach ${publicUrl}: it is local.`)
  return status
}

/** Undefined if the address does not work, and the user is to choose another. */
async function tryAddress(guide: Guide, home: string, address?: Address): Promise<Status | undefined> {
  if (address) await saveAddress(guide, home, address)
  const status = await bringUp(guide, home)
  return !status.publicUrl || (await confirmReach(guide, status, status.publicUrl)) ? status : undefined
}

/**
 * Undefined if the user puts the choice off. The former address is then put back, as a tunnel that failed would
 * otherwise keep trying, and make the daemon public at some later time.
 */
async function askUntilItWorks(guide: Guide, home: string, given: Address | undefined): Promise<Status | undefined> {
  const before = readConfig(home)
  const warn = (error: unknown): undefined => {
    if (!(error instanceof FusionError)) throw error
    guide.warn(error.message)
  }
  const { publicUrl, tunnel, port } = await callDaemon('GET /v1/status', { home })
  const present = publicUrl ?? tunnel?.id ?? (tunnel && 'the Cloudflare tunnel')
  const keep = given || (present && (await guide.confirm(`Keep ${present} as the address?`)))
  let status = keep ? await tryAddress(guide, home, given).catch(warn) : undefined
  while (!status) {
    const address = await askAddress(guide, readConfig(home).tunnel, port)
    if (!address) {
      await writeAddress(home, { ...before.tunnel, publicUrl: before.publicUrl })
      return undefined
    }
    status = await tryAddress(guide, home, address).catch(warn)
  }
  return status
}

/** Changes the address only as `given` or the user's answer says, so nothing is made public unasked. */
export async function setUpAddress(
  guide: Guide,
  home: string,
  given: Address | undefined,
): Promise<Status | undefined> {
  try {
    if (guide.interactive) return await askUntilItWorks(guide, home, given)
    if (given) await saveAddress(guide, home, given)
    return await bringUp(guide, home)
  } finally {
    await guide.tryStep('the former Funnel', () => closeFunnel(guide, home, readConfig(home).publicUrl))
  }
}
