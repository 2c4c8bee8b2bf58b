// A plugin that makes DSH 0.1 behave as 0.2 does, in the ways that have cost us a fault or could.
import { ownProvider } from '../../../src/contract/agents-guard.ts'
import { addPatchMethods, patchTool } from './apply-patch.ts'
import { importDsh, type Untyped, wrap } from './inside.ts'

export const inject: string[] = ['credentials', 'fs', 'llm', 'subprocess', 'tools']

const [{ Session }, { createUserMessage }] = await Promise.all(['session', 'llm'].map(importDsh))

/** `tools.execute` takes and returns a batch. */
function executeBatches(ctx: Untyped): void {
  wrap(ctx.tools, 'execute', async (execute, { calls, agent, signal }) => {
    const results = []
    for (const { id: callId, name, arguments: text } of calls) {
      results.push({ callId, result: await execute({ callId, name, arguments: JSON.parse(text), agent, signal }) })
    }
    return { results, additionalContexts: [], concluded: false }
  })
}

/** DeepSeek's models are listed only with a key, and the one that the profile pins is not among them. */
function changeCatalog(ctx: Untyped): void {
  wrap(ctx.llm, 'listModels', async (listModels, provider) => {
    const models = await listModels(provider)
    if (provider !== 'deepseek-official') return models
    if (!(await ctx.credentials.resolve('DEEPSEEK_API_KEY'))) return []
    return models.map((model: Untyped) => ({ ...model, id: model.id.replace('v4-flash', 'flash') }))
  })
}

/** A process's handle has no pid. In the Desktop app, a command starts through the app's own program. */
function changeProcesses(ctx: Untyped): void {
  const provider = ctx.get(ownProvider('subprocess'))?.provider ?? ctx.subprocess
  wrap(provider, 'spawn', (spawn, spec) => {
    const { ELECTRON_RUN_AS_NODE } = { ...process.env, ...spec.env }
    if (process.env.ELECTRON_RUN_AS_NODE && !ELECTRON_RUN_AS_NODE) throw new Error('The app opened a window.')
    const handle = spawn(spec)
    return new Proxy(handle, { get: (_, key) => (key === 'pid' ? undefined : handle[key]) })
  })
}

/** `subagent` answers at once, and the child gets its task as a message from its parent. */
function changeSubagents(ctx: Untyped): void {
  ctx.on('agent/created', ({ agent }: Untyped) => {
    const tool = ctx.tools.get('subagent')
    if (tool?.parameters.properties.run_in_background) {
      const { execute } = tool
      delete tool.parameters.properties.run_in_background
      tool.execute = ({ run_in_background: _, ...args }: Untyped, call: Untyped) => execute(args, call)
    }
    const senderSessionId = agent.session.header.parentSession
    if (!senderSessionId) return
    const followup = agent.followup.bind(agent)
    agent.followup = (task: Untyped) => {
      const content = [{ type: 'text', text: 'Agent root sent a message: ' }, ...task.content]
      const relayed = createUserMessage({ content, source: { kind: 'agent-message', form: 'relay', senderSessionId } })
      followup(task.source.kind === 'user' ? { ...relayed, id: task.id } : task)
    }
  })
}

export function apply(ctx: Untyped): void {
  executeBatches(ctx)
  changeCatalog(ctx)
  changeProcesses(ctx)
  changeSubagents(ctx)
  addPatchMethods(ctx.get(ownProvider('fs'))?.provider ?? ctx.fs)
  ctx.tools.register(patchTool(ctx))
  // The tool calls that `run_code` makes are logged under other names.
  wrap(Object.create(Session.prototype), 'append', (append, type, ...rest) =>
    append(type.replace('tool/code-dispatch', 'tool/ptc-dispatch'), ...rest),
  )
}
