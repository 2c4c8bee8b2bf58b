import { styleText } from 'node:util'
import { satisfies } from 'semver'
import which from 'which'
import { VERSION } from '../../../base/package-info.ts'
import { type Config, readConfig, readRoutes } from '../../../config/config-files.ts'
import type { Status, StatusReport } from '../../../contract/status.ts'
import { statusReport } from '../../../daemon/inspect.ts'
import { checkClients } from '../../integrations/codex/index.ts'
import { checkDsh, checkPlugin } from '../../integrations/dsh-plugin/checks.ts'
import { findAnyDsh } from '../../integrations/dsh-plugin/plugin.ts'
import { PROFILES } from '../../integrations/dsh-plugin/profile.ts'
import { checkService } from '../../integrations/service/service.ts'
import { attempt, type Check, fail, ok, skip, splitAdvice, warn } from '../../ui/check.ts'
import { CLOUDFLARED_FIX } from '../setup/public-url.ts'
import { checkDiscovery } from './reach.ts'
import { checkRoute } from './routes.ts'
import { checkJournal, checkPermissions, checkPorts } from './state.ts'

const NODE_RANGE = '^22.19 || >=24'
const COLOURS = { ok: 'green', skip: 'dim', warn: 'yellow', fail: 'red' } as const

function checkNode(): Check {
  const versions = `dsh-fusion ${VERSION} on Node ${process.versions.node}`
  if (satisfies(process.versions.node, NODE_RANGE)) return ok('versions', versions)
  return fail('versions', `${versions}, but it and DSH need Node ${NODE_RANGE}.`, 'Install Node 24.')
}

function checkDaemon(report: StatusReport): Check[] {
  if (!report.running) {
    const { problems } = report
    if (problems.length === 0) return [fail('daemon', 'The daemon is not running.', 'Run `dsh-fusion start`.')]
    return problems.map((problem) => ({ id: 'daemon', status: 'fail', ...splitAdvice(problem) }))
  }
  const problems = report.problems.filter((problem) => !report.tunnel?.error || !problem.includes(report.tunnel.error))
  if (problems.length === 0) return [ok('daemon', `Version ${report.version}, process ${report.pid}`)]
  return problems.map((problem) => ({ id: 'daemon', status: 'warn', ...splitAdvice(problem) }))
}

function checkTunnel({ tunnel, publicUrl }: Config, status: Status | undefined): Check {
  const id = 'tunnel'
  if (tunnel.kind === 'none') {
    if (publicUrl) return ok(id, `Your own, at ${publicUrl}`)
    return warn(id, 'There is no public URL, so ChatGPT cannot connect.', 'Run `dsh-fusion setup`.')
  }
  if (status?.tunnel?.state === 'up') return ok(id, `The ${tunnel.kind} Cloudflare tunnel is up at ${status.publicUrl}`)
  if (!which.sync(tunnel.command, { nothrow: true }))
    return fail(id, `${tunnel.command} was not found.`, CLOUDFLARED_FIX)
  if (!status?.tunnel) return skip(id, 'It starts with the daemon')
  if (status.tunnel.error) return { id, status: 'fail', ...splitAdvice(status.tunnel.error) }
  return warn(id, 'The Cloudflare tunnel is still starting.', 'Try again in a moment, or see `dsh-fusion logs`.')
}

function checkGrants({ oauth, grants, publicUrl, connectorUrl }: Status): Check {
  if (!oauth || !publicUrl) return skip('connector', oauth ? 'There is no public URL' : 'OAuth is off')
  if (grants > 0) return ok('connector', `Authorized (${grants} ${grants === 1 ? 'grant' : 'grants'})`)
  return warn(
    'connector',
    'No client is authorized.',
    `Add ${connectorUrl} to ChatGPT. \`dsh-fusion setup\` shows how.`,
  )
}

async function checkOauthLogin(home: string, config: Config | undefined, status: Status | undefined): Promise<Check> {
  if (!config || !status) return fail('login', 'A login needs a running daemon.', 'Mend the failures above first.')
  if (!status.oauth) return fail('login', 'OAuth is off.', 'Remove oauth.enabled from config.json.')
  const origin = status.publicUrl ?? `http://127.0.0.1:${status.port}`
  const { checkLogin } = await import('./login.ts')
  return ok('login', await checkLogin({ origin, ownerPassword: config.ownerPassword, home }))
}

/** Undefined where `read` throws, which a check of its own reports. */
function maybe<Value>(read: () => Value): Value | undefined {
  try {
    return read()
  } catch {
    return undefined
  }
}

export async function runChecks(home: string, { login = false }: { login?: boolean }): Promise<Check[]> {
  const report = await statusReport(home)
  const status = report.running ? report : undefined
  const config = maybe(() => readConfig(home))
  const dsh = maybe(() => findAnyDsh(home))
  // The daemon answers nothing else while it reads a large journal, so no other check may wait on it then.
  const journal = await attempt('journal', () => checkJournal(home, report.running))
  const groups = await Promise.all([
    checkNode(),
    attempt('permissions', () => checkPermissions(home)),
    attempt('config', () => {
      readConfig(home)
      return ok(
        'config',
        `Valid, with the routes ${readRoutes(home)
          .map(({ id }) => id)
          .join(', ')}`,
      )
    }),
    checkDaemon(report),
    journal,
    config ? attempt('ports', () => checkPorts(home, config, status)) : skip('ports', 'Needs the config'),
    attempt('service', () => checkService(home)),
    attempt('dsh', () => checkDsh(findAnyDsh(home))),
    ...PROFILES.map((profile) => attempt(`plugin:${profile}`, () => checkPlugin(profile, home, dsh))),
    config ? checkTunnel(config, status) : skip('tunnel', 'Needs the config'),
    status?.publicUrl
      ? checkDiscovery(status.publicUrl, status)
      : skip('discovery', 'Needs the daemon and a public URL'),
    status ? [checkGrants(status), ...status.routes.map((route) => checkRoute(route, Date.now()))] : [],
    attempt('clients', () => checkClients(home)),
  ])
  const checks = groups.flat()
  return login ? [...checks, ...(await attempt('login', () => checkOauthLogin(home, config, status)))] : checks
}

export function checksText(checks: Check[]): string {
  const width = Math.max(...checks.map(({ id }) => id.length))
  const indent = `\n${' '.repeat(width + 8)}`
  const lines = checks.map((check) => {
    const text = 'fix' in check ? `${check.message}\nFix: ${check.fix}` : check.message
    return `${styleText(COLOURS[check.status], check.status.padEnd(4))}  ${check.id.padEnd(width)}  ${text.replaceAll('\n', indent)}`
  })
  const count = (status: Check['status']): number => checks.filter((check) => check.status === status).length
  return `${lines.join('\n')}\n\n${count('fail')} failed, ${count('warn')} to look at, ${count('ok')} passed.`
}
