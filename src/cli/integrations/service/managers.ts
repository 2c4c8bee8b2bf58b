import { hash } from 'node:crypto'
import { homedir, userInfo } from 'node:os'
import { join } from 'node:path'
import { FusionError } from '../../../base/errors.ts'
import { launchdPlist, type ServiceSpec, scheduledTask, systemdUnit } from './definitions.ts'

export type CommandLine = [program: string, ...args: string[]]

/** One system's way to run a state folder's daemon at login. */
export interface Manager extends Pick<ServiceSpec, 'name' | 'mark'> {
  title: 'systemd' | 'launchd' | 'Task Scheduler'
  file: string
  encoding: 'utf8' | 'utf16le'
  define(spec: ServiceSpec): string
  /** Succeeds when the service is registered. */
  query: CommandLine
  register: CommandLine[]
  /** Run while the file exists. */
  unregister: CommandLine
  /** What to do when registering fails. */
  fix: string
}

export function managerFor(home: string, platform: NodeJS.Platform = process.platform): Manager {
  const id = hash('sha256', home).slice(0, 8)
  // Each state folder has a name of its own. Windows shares task names among users, so there it is never the plain one.
  const plain = home === join(homedir(), '.dsh-fusion') && platform !== 'win32'
  const name = plain ? 'dsh-fusion' : `dsh-fusion-${id}`
  const label = { name, mark: `Written by dsh-fusion for the state folder with id ${id}` }
  if (platform === 'linux') {
    const systemctl = (...args: string[]): CommandLine => ['systemctl', '--user', ...args]
    const unit = `${name}.service`
    return {
      title: 'systemd',
      ...label,
      file: join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'systemd', 'user', unit),
      encoding: 'utf8',
      define: systemdUnit,
      query: systemctl('is-enabled', unit),
      register: [systemctl('daemon-reload'), systemctl('enable', '--now', unit)],
      unregister: systemctl('disable', unit),
      fix: 'It needs a systemd user session. Without one, put `dsh-fusion start` in your login script.',
    }
  }
  if (platform === 'darwin') {
    const domain = `gui/${process.getuid?.()}`
    const file = join(homedir(), 'Library', 'LaunchAgents', `${name}.plist`)
    return {
      title: 'launchd',
      ...label,
      file,
      encoding: 'utf8',
      define: launchdPlist,
      query: ['launchctl', 'print', `${domain}/${name}`],
      register: [['launchctl', 'bootstrap', domain, file]],
      unregister: ['launchctl', 'bootout', `${domain}/${name}`],
      fix: 'Run this while you are logged in to the desktop, and allow it under Login Items in System Settings.',
    }
  }
  if (platform === 'win32') {
    const file = join(home, 'service-task.xml')
    const user = [process.env.USERDOMAIN, userInfo().username].filter(Boolean).join('\\')
    return {
      title: 'Task Scheduler',
      ...label,
      file,
      encoding: 'utf16le',
      define: (spec) => `\uFEFF${scheduledTask(spec, user)}`,
      query: ['schtasks', '/Query', '/TN', name],
      register: [['schtasks', '/Create', '/TN', name, '/XML', file, '/F']],
      unregister: ['schtasks', '/Delete', '/TN', name, '/F'],
      fix: 'If your account may not create tasks, put `dsh-fusion start` in your Startup folder.',
    }
  }
  const fix = 'Put `dsh-fusion start` in your login script.'
  throw new FusionError('bad_request', `There is no login service for ${platform}.`, fix)
}
