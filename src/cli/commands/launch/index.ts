import type { Command } from 'commander'
import { stateFolder } from '../../../config/state-folder.ts'

/** Every argument, `--help` included, belongs to the program that it runs. */
function launcher(program: Command, name: string, title: string): Command {
  return program
    .command(name)
    .description(`run ${title}: the private copy that \`setup codex\` installed, or your own`)
    .argument('[arguments...]', `passed to ${title}`)
    .helpOption(false)
    .allowUnknownOption()
    .passThroughOptions()
}

export function addCodexCommands(program: Command): void {
  launcher(program, 'codex', 'Codex').action(async (args: string[]) =>
    (await import('./launch.ts')).launchCodex(stateFolder(), args),
  )
  launcher(program, 'dsh', 'DSH').action(async (args: string[]) =>
    (await import('./launch.ts')).launchDsh(stateFolder(), args),
  )
}
