import { isAbsolute } from 'node:path'
import { z } from 'zod'
import { isLoopback } from '../base/loopback.ts'

/** The address of a DSH Web, as its origin. Tasks and source code go there, so it must be this machine. */
export const webUrlSchema = z
  .string()
  .trim()
  .max(2000)
  .refine((text) => {
    const url = URL.parse(text)
    return url?.protocol === 'http:' && !url.username && isLoopback(url.hostname)
  }, 'needs a loopback address such as http://127.0.0.1:3080')
  .overwrite((text) => URL.parse(text)?.origin ?? text)

/** The keys of config.json for DSH agents. */
export const agentsConfigShape = {
  agents: z
    .strictObject({
      maxRunning: z.int().min(1).max(200).default(20).describe('Agents that work at once. The rest queue.'),
      idleSeconds: z.number().positive().max(604_800).default(600).describe('Unused time after which DSH exits.'),
      remindSeconds: z
        .number()
        .positive()
        .max(86_400)
        .default(300)
        .describe('How long an agent rests on a background job before it is asked whether it still needs it.'),
      provider: z.string().min(1).default('deepseek-official').describe('The provider of an agent that names none.'),
      model: z.string().min(1).optional().describe("The model on that provider. Default: the provider's first."),
      roots: z
        .array(z.string().refine(isAbsolute, 'needs an absolute path'))
        .default([])
        .describe("Folders outside a sandboxed Codex's workspace in which its agents may write."),
      allowFullAccess: z.boolean().default(false).describe('Lets a caller ask for `danger-full-access`.'),
      allowAboveCaller: z
        .boolean()
        .default(false)
        .describe("Lets an agent have more permission than the calling Codex's sandbox."),
      network: z.boolean().default(false).describe("Lets a sandboxed agent's commands use the network and loopback."),
      webUrl: webUrlSchema.optional().describe("DSH Web's address, to list agents under their workspace there."),
    })
    .prefault({}),
}
export type AgentsConfig = z.infer<typeof agentsConfigShape.agents>
