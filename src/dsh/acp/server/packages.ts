import { createRequire } from 'node:module'
import { pathToFileURL } from 'node:url'

/** Imports DSH's own package `@deepseek-ai/dsh-<name>`, as the file `resolveFrom` would. */
export function importPackage(resolveFrom: string, name: string): Promise<Record<string, unknown>> {
  return import(pathToFileURL(createRequire(resolveFrom).resolve(`@deepseek-ai/dsh-${name}`)).href)
}
