import { Command } from 'commander'
import { VERSION } from '../base/package-info.ts'
import { addAccessCommands } from './commands/access/index.ts'
import { addDashboardCommands } from './commands/browser/index.ts'
import { addAgentCommands } from './commands/delegate/index.ts'
import { addLaunchCommands } from './commands/launch/index.ts'
import { addLifecycleCommands } from './commands/lifecycle/index.ts'
import { addRequestCommands } from './commands/requests/index.ts'
import { addSetupCommands } from './commands/setup/index.ts'

/** The index.ts of each command folder only declares. Each action imports its own code, so that no command pays for another's. */
export function createProgram(): Command {
  const program = new Command('dsh-fusion')
    .description("ChatGPT as the model of DeepSeek Harness, and DeepSeek Harness as Codex's subagent")
    .version(VERSION)
    .enablePositionalOptions()
    .showHelpAfterError('Add --help to see how it is used.')
  addSetupCommands(program)
  addLifecycleCommands(program)
  addRequestCommands(program)
  addAccessCommands(program)
  addDashboardCommands(program)
  addAgentCommands(program)
  addLaunchCommands(program)
  return program
}
