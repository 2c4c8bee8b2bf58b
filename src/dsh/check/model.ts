import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { type ScriptedConfig, type Transcript, taskFor } from '../../contract/barrier-check.ts'
import type { Action } from '../../contract/decision.ts'
import { decisionChunks } from '../chunks.ts'
import type { Chunk, Message, ModelCall } from '../types.ts'

const SUBAGENT_MS = 30_000
const USAGE = { inputTokens: 0, outputTokens: 0 }

const asksFor = ({ role, content }: Message, script: string): boolean =>
  role === 'user' && content.some((block) => block.type === 'text' && block.text.includes(taskFor(script)))

/** A script has the arguments of every version of DSH, and a tool gets those that it takes. */
function fitted({ name, arguments: all }: Action, { tools }: ModelCall): Action {
  const { properties = all } = Object(tools?.find((tool) => tool.name === name)?.parameters)
  return { name, arguments: Object.fromEntries(Object.entries(all).filter(([key]) => key in properties)) }
}

/** Makes the next call of the script that the latest task names. */
export function scriptedModel({ scripts, transcripts }: ScriptedConfig): (call: ModelCall) => AsyncGenerator<Chunk> {
  const names = Object.keys(scripts)
  const ends = new Map(names.map((name) => [name, Promise.withResolvers<void>()]))
  return async function* (call) {
    const { messages, system, purpose } = call
    const tools = call.tools?.map((tool) => tool.name) ?? []
    const at = messages.findLastIndex((message) => names.some((name) => asksFor(message, name)))
    const name = names.find((each) => at >= 0 && asksFor(messages[at] as Message, each)) ?? ''
    const script = purpose ? undefined : scripts[name]
    const next = script?.calls[messages.slice(at).filter(({ role }) => role === 'assistant').length]
    if (next) return yield* decisionChunks({ kind: 'action_proposal', actions: [fitted(next, call)] }, USAGE)
    if (script) {
      const subagent = tools.includes('subagent') && ends.get(script.waitsFor ?? '')?.promise
      await Promise.race([subagent, delay(SUBAGENT_MS, undefined, { ref: false })])
      const transcript: Transcript = { tools, seen: JSON.stringify([system, messages]) }
      writeFileSync(join(transcripts, `${name}.json`), JSON.stringify(transcript))
      ends.get(name)?.resolve()
    }
    yield* decisionChunks({ kind: 'final', text: 'Done.', actions: [] }, USAGE)
  }
}
