import { readRoutes } from '../../../config/config-files.ts'
import { findRoute } from '../../../config/find-route.ts'
import { stateFolder } from '../../../config/state-folder.ts'
import { startMessage, wakeMessage } from '../../../contract/prompts.ts'
import { prepareHome } from '../../../daemon/first-start.ts'

export function printPrompt(route: string | undefined, { wake }: { wake?: boolean }): void {
  prepareHome(stateFolder())
  const { bindingKey } = findRoute(readRoutes(), route)
  console.log(wake ? wakeMessage() : startMessage(bindingKey))
}
