import type { Command } from 'commander'
import { stateFolder } from '../../../config/state-folder.ts'

/** Every argument, `--help` included, belongs to the program that it runs. */
function launcher(program: Command, name: string, title: string, launch: 'launchCodex' | 'launchDsh'): void {
  program
    .command(name)
    .description(`run ${title}: your own, or the private copy that set-up installed`)
    .argument('[arguments...]', `passed to ${title}`)
    .helpOption(false)
    .allowUnknownOption()
    .passThroughOptions()
    .action(async (args: string[]) => (await import('./launch.ts'))[launch](stateFolder(), args))
}

export function addLaunchCommands(program: Command): void {
  launcher(program, 'codex', 'Codex', 'launchCodex')
  launcher(program, 'dsh', 'DSH', 'launchDsh')
}
