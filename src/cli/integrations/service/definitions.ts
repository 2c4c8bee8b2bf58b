import { FusionError } from '../../../base/errors.ts'
import { escapeMarkup as xml } from '../../../base/markup.ts'

export interface ServiceSpec {
  name: string
  /** Text that tells this state folder's service from any other. */
  mark: string
  node: string
  launcher: string
}

/** systemd reads % as a specifier and $ as a variable, even within quotes. */
function systemdWord(text: string): string {
  return `"${text.replace(/["\\]/g, '\\$&').replace(/[%$]/g, '$&$&')}"`
}

export function systemdUnit({ mark, node, launcher }: ServiceSpec): string {
  // systemd refuses a program whose own path holds a quote or a backslash, but takes any argument.
  const command = `/bin/sh -c 'exec "$$@"' sh ${systemdWord(node)} ${systemdWord(launcher)}`
  return `# ${mark}
[Unit]
Description=dsh-fusion daemon

[Service]
ExecStart=${command} start --foreground
Restart=on-failure
RestartSec=5
KillMode=mixed

[Install]
WantedBy=default.target
`
}

export function launchdPlist({ name, mark, node, launcher }: ServiceSpec): string {
  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- ${mark} -->
<plist version="1.0">
<dict>
  <key>Label</key>
  <string>${xml(name)}</string>
  <key>ProgramArguments</key>
  <array>
    <string>${xml(node)}</string>
    <string>${xml(launcher)}</string>
    <string>start</string>
    <string>--foreground</string>
  </array>
  <key>RunAtLoad</key>
  <true/>
  <key>KeepAlive</key>
  <dict>
    <key>SuccessfulExit</key>
    <false/>
  </dict>
  <key>ProcessType</key>
  <string>Interactive</string>
</dict>
</plist>
`
}

/**
 * Plain `start`, as a foreground task would keep a console window open. Task Scheduler's defaults would end the task
 * on battery power or after three days, and run it at low priority.
 */
export function scheduledTask({ mark, node, launcher }: ServiceSpec, user: string): string {
  const expanded = [node, launcher].find((path) => /%[^%\\]+%/.test(path))
  if (expanded) {
    const problem = `Task Scheduler would read part of ${expanded} as a variable.`
    throw new FusionError('bad_config', problem, 'Use a folder with no % in its name.')
  }
  return `<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo>
    <Description>${mark}</Description>
  </RegistrationInfo>
  <Triggers>
    <LogonTrigger>
      <UserId>${xml(user)}</UserId>
    </LogonTrigger>
  </Triggers>
  <Principals>
    <Principal id="Owner">
      <UserId>${xml(user)}</UserId>
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="Owner">
    <Exec>
      <Command>${xml(`"${node}"`)}</Command>
      <Arguments>${xml(`"${launcher}" start`)}</Arguments>
    </Exec>
  </Actions>
</Task>
`
}
