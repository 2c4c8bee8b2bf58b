import { z } from 'zod'
import { FusionError } from '../base/errors.ts'
import { accessConfigShape } from './access.ts'
import { agentsConfigShape } from './agents.ts'
import { coreConfigShape } from './core.ts'
import { blameVersions } from './daemon-version.ts'
import { parseJsonFile, readTextFile } from './json-file.ts'
import { bindingsSchema, type Route } from './routes.ts'
import { configFile, routesFile, stateFolder } from './state-folder.ts'
import { wakeConfigShape } from './wake.ts'

export const configSchema = z
  .strictObject({ ...coreConfigShape, ...accessConfigShape, ...agentsConfigShape, ...wakeConfigShape })
  .refine(({ port, controlPort }) => port === 0 || port !== controlPort, {
    path: ['controlPort'],
    error: 'is the same as port. Give each listener its own port',
  })
  .refine(({ ownerPassword, staticToken }) => ownerPassword !== staticToken, {
    path: ['staticToken'],
    error: 'is the same as ownerPassword. Use two different secrets',
  })
export type Config = z.infer<typeof configSchema>
/** config.json as it is spelt, before defaults. */
export type ConfigInput = z.input<typeof configSchema>

function read<Value>(home: string, path: string, schema: z.ZodType<Value>): Value {
  try {
    return parseJsonFile(path, readTextFile(path), schema)
  } catch (error) {
    throw error instanceof FusionError ? blameVersions(error, home) : error
  }
}

/** Throws a `FusionError`: `not_found` before the first start, `bad_config` for anything else. */
export function readConfig(home: string = stateFolder()): Config {
  return read(home, configFile(home), configSchema)
}

/** Throws as `readConfig` does. */
export function readRoutes(home: string = stateFolder()): Route[] {
  return read(home, routesFile(home), bindingsSchema)
}
