// DSH Web's HTTP API, as of DSH 0.1.1.
import { randomUUID } from 'node:crypto'
import { FusionError } from '../../base/errors.ts'
import { fetch } from '../../base/fetch.ts'
import { PERMISSIONS, type Permission } from '../../contract/agents.ts'
import type { AgentChoices } from '../../contract/agents-host.ts'

const CALL_MS = 20_000

export function webIsDown(url: string, cause?: unknown): FusionError {
  return new FusionError('not_found', `DSH Web does not answer at ${url}.`, 'Start it with `dsh web`.', { cause })
}

export async function callWeb<Value>(
  url: string,
  method: string,
  payload: object,
  rpcId: string = randomUUID(),
): Promise<Value> {
  const reply = await fetch(`${url}/api/${method}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ type: 'client-request', rpcId, method, payload }),
    // A redirect could lead off this machine.
    redirect: 'manual',
    signal: AbortSignal.timeout(CALL_MS),
  }).catch((error) => {
    throw webIsDown(url, error)
  })
  const body = await reply.json().catch(() => undefined)
  const { result } = Object(body) as { result?: { ok: boolean; value: Value; error?: { message: string } } }
  if (result?.ok) return result.value
  if (result?.error) throw new FusionError('bad_request', `DSH Web refused ${method}: ${result.error.message}`)
  const why = 'It is another program, or the Web of DSH 0.1.5 or later, whose login and protocol are not supported.'
  throw new FusionError('version_mismatch', `${url} does not speak DSH Web's API (HTTP ${reply.status}). ${why}`)
}

/** Only DSH Web may write its workspace store, which has no lock. */
export async function listUnderWorkspace(url: string, sessionId: string, path: string): Promise<void> {
  const { workspace } = await callWeb<{ workspace: { workspaceId: string } }>(url, 'workspace.create', { path })
  await callWeb(url, 'session.create', { workspaceId: workspace.workspaceId, sessionId })
}

interface History {
  projections?: { values: { title?: string | null; permissions?: { currentValue: string } } }
}

/** The user can change a conversation's permission at any time. One that we do not know counts as the highest. */
export async function readSession(url: string, sessionId: string): Promise<{ permission: Permission; title?: string }> {
  const { projections } = await callWeb<History>(url, 'session.history', { sessionId, maxMessages: 1 })
  const { title, permissions } = projections?.values ?? {}
  const permission = PERMISSIONS.find((known) => known === permissions?.currentValue) ?? 'danger-full-access'
  return { permission, title: title ?? undefined }
}

export async function describeSession(
  url: string,
  sessionId: string,
): Promise<AgentChoices & { cwd: string; title?: string }> {
  type Summary = { sessionId: string; cwd?: string; origin?: string; agentPreset?: string }
  type Models = { current: { provider: string; model: string; reasoningEffort?: string } }
  const { items } = await callWeb<{ items: Summary[] }>(url, 'session.list', {})
  const session = items.find((item) => item.sessionId === sessionId)
  if (!session?.cwd) {
    const recent = items.filter((item) => !item.origin).slice(0, 5)
    const hint = recent.map((item) => `${item.sessionId} in ${item.cwd}`).join('; ') || 'none'
    throw new FusionError('not_found', `DSH Web at ${url} has no conversation "${sessionId}". Its latest: ${hint}.`)
  }
  if (session.origin) {
    throw new FusionError('bad_request', `${sessionId} is a subagent, which takes tasks only from whoever started it.`)
  }
  const { current } = await callWeb<Models>(url, 'session.models', { sessionId })
  return {
    ...(await readSession(url, sessionId)),
    cwd: session.cwd,
    provider: current.provider,
    model: current.model,
    effort: current.reasoningEffort ?? null,
    preset: session.agentPreset ?? null,
  }
}
