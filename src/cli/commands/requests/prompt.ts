import { readRoutes } from '../../../config/config-files.ts'
import { prepareHome } from '../../../config/first-start.ts'
import { findRoute } from '../../../config/routes.ts'
import { stateFolder } from '../../../config/state-folder.ts'
import { startMessage, wakeMessage } from '../../../contract/prompts.ts'

export function printPrompt(route: string | undefined, { wake }: { wake?: boolean }): void {
  prepareHome(stateFolder())
  const { bindingKey } = findRoute(readRoutes(), route)
  console.log(wake ? wakeMessage() : startMessage(bindingKey))
}
