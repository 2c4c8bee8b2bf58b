// A plugin that makes `tools.execute` take and return a batch, as DSH 0.2's does.
import type { Untyped } from '../../../src/dsh/services.ts'

export const inject: string[] = ['tools']

export function apply(ctx: Untyped): void {
  const tools = Object.getPrototypeOf(ctx.tools)
  const { execute } = tools
  tools.execute = async function ({ calls, agent, signal }: Untyped): Promise<Untyped> {
    const results = []
    for (const { id: callId, name, arguments: text } of calls) {
      const result = await execute.call(this, { callId, name, arguments: JSON.parse(text), agent, signal })
      results.push({ callId, result })
    }
    return { results, additionalContexts: [], concluded: false }
  }
}
